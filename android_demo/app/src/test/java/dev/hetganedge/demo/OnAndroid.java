package dev.hetganedge.demo;

import android.content.Context;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.Set;
import org.junit.Before;
import org.junit.runner.RunWith;
import org.robolectric.RobolectricTestRunner;
import org.robolectric.RuntimeEnvironment;
import org.robolectric.annotation.Config;
import org.robolectric.annotation.ConscryptMode;
import org.robolectric.annotation.GraphicsMode;

/** A phone with real graphics and no accelerator. */
@RunWith(RobolectricTestRunner.class)
@ConscryptMode(ConscryptMode.Mode.OFF)
@GraphicsMode(GraphicsMode.Mode.NATIVE)
@Config(
    qualifiers = "w393dp-h800dp-xhdpi",
    shadows = {
      LiteRtShadows.Model.class,
      LiteRtShadows.Runtime.class,
      LiteRtShadows.Handle.class,
      LiteRtShadows.Buffer.class
    })
public abstract class OnAndroid {
  static final Path EXPECTED = Paths.get(System.getProperty("expected"));

  final Context context = RuntimeEnvironment.getApplication();

  @Before
  public void reset() {
    LiteRtShadows.phone = Set.of();
    LiteRtShadows.passThrough = false;
  }
}
