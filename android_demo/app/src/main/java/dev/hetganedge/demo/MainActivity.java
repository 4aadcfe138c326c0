package dev.hetganedge.demo;

import android.content.Intent;
import android.net.Uri;
import android.os.Build;
import android.os.Bundle;
import android.provider.MediaStore;
import android.widget.ArrayAdapter;
import android.widget.SeekBar;
import android.widget.Spinner;
import android.widget.TextView;
import dev.hetganedge.android.Backend;
import dev.hetganedge.android.Denoiser;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.List;

public final class MainActivity extends WorkActivity<PhotoWork> {
  private static final int PICK = 1;
  private static final int CREATE = 2;

  @Override
  protected void onCreate(Bundle saved) {
    super.onCreate(saved);
    setContentView(R.layout.main);
    Spinner model;
    try {
      List<String> models = Denoiser.models(this);
      model = fill(R.id.model, models.toArray());
      model.setSelection(Math.max(models.indexOf(Denoiser.DEFAULT_MODEL), 0));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    Spinner backend =
        fill(
            R.id.backend,
            Arrays.stream(Backend.values()).filter(each -> each.isAvailable(this)).toArray());
    findViewById(R.id.pick).setOnClickListener(view -> pick());
    findViewById(R.id.save).setOnClickListener(view -> save());
    findViewById(R.id.benchmark)
        .setOnClickListener(view -> startActivity(new Intent(this, BenchmarkActivity.class)));
    findViewById(R.id.denoise)
        .setOnClickListener(
            view -> {
              if (work.busy) {
                work.cancel();
              } else {
                work.denoise((String) model.getSelectedItem(), (Backend) backend.getSelectedItem());
              }
            });

    attachWork(this::freshWork);
    this.<SeekBar>findViewById(R.id.strength).setOnSeekBarChangeListener(new Sliding());
  }

  private PhotoWork freshWork() {
    PhotoWork fresh = new PhotoWork(this);
    Uri shared = getIntent().getParcelableExtra(Intent.EXTRA_STREAM);
    if (shared == null) {
      fresh.openSample();
    } else {
      fresh.open(shared);
    }
    return fresh;
  }

  private Spinner fill(int id, Object[] items) {
    Spinner spinner = findViewById(id);
    spinner.setAdapter(
        new ArrayAdapter<>(this, android.R.layout.simple_spinner_dropdown_item, items));
    return spinner;
  }

  @Override
  void show() {
    super.show();
    this.<CompareView>findViewById(R.id.compare)
        .show(work.photo, work.result, work.strength());
    this.<TextView>findViewById(R.id.strength_label)
        .setText(getString(R.string.strength, work.strengthPercent));
    findViewById(R.id.strength).setEnabled(!work.busy && work.result != null && work.blends);
    findViewById(R.id.progress).setKeepScreenOn(work.busy);
    boolean saving = work.busy && work.result != null;
    TextView denoise = findViewById(R.id.denoise);
    denoise.setText(work.busy ? R.string.cancel : R.string.denoise);
    denoise.setEnabled(work.photo != null && !saving);
    findViewById(R.id.save).setEnabled(!work.busy && work.result != null);
    findViewById(R.id.pick).setEnabled(!work.busy);
    findViewById(R.id.benchmark).setEnabled(!work.busy);
  }

  private void pick() {
    Intent intent =
        Build.VERSION.SDK_INT >= 33
            ? new Intent(MediaStore.ACTION_PICK_IMAGES)
            : new Intent(Intent.ACTION_OPEN_DOCUMENT).addCategory(Intent.CATEGORY_OPENABLE);
    startActivityForResult(intent.setType("image/*"), PICK);
  }

  /** Before Android 10 the gallery needs a broad permission, so the user names a file instead. */
  private void save() {
    if (Build.VERSION.SDK_INT >= 29) {
      work.save(null);
      return;
    }
    Saving saving = work.saving();
    Intent intent = new Intent(Intent.ACTION_CREATE_DOCUMENT).addCategory(Intent.CATEGORY_OPENABLE);
    startActivityForResult(
        intent.setType(saving.type()).putExtra(Intent.EXTRA_TITLE, saving.name()), CREATE);
  }

  @Override
  protected void onActivityResult(int request, int outcome, Intent data) {
    if (outcome != RESULT_OK || data == null || data.getData() == null) {
      return;
    }
    if (request == PICK) {
      work.open(data.getData());
    } else if (work.result != null) {
      work.save(data.getData());
    }
  }

  private final class Sliding implements SeekBar.OnSeekBarChangeListener {
    @Override
    public void onProgressChanged(SeekBar bar, int percent, boolean fromUser) {
      work.strengthPercent = percent;
      show();
    }

    @Override
    public void onStartTrackingTouch(SeekBar bar) {}

    @Override
    public void onStopTrackingTouch(SeekBar bar) {}
  }
}
