package dev.hetganedge.core;

import java.io.IOException;
import java.util.Locale;
import org.json.JSONArray;
import org.json.JSONException;
import org.json.JSONObject;

/** The JSON file that {@code hetgan-edge convert} writes beside a model. */
public final class ModelCard {
  private static final int FORMAT = 2;
  private static final int LARGEST_TILE = 4096;
  private static final int LARGEST_SCALE = 8;

  public final int channels;
  public final int outputChannels;

  /** How many times as large as its input the model's output is, along a side. */
  public final int scale;

  /** Whether the model is told the noise's sigma, which may then be up to {@link #largestSigma}. */
  public final boolean takesSigma;

  public final int largestSigma;

  /** Whether the model holds only at its own tile. */
  public final boolean fixedSize;

  public final int tileHeight;
  public final int tileWidth;
  public final int stride;
  public final int halo;

  /** Whether the TFLite file takes 8-bit pixels, rather than floats from 0 to 1. */
  public final boolean integer;

  /** The same of the ONNX file. */
  final boolean onnxInteger;

  final Fill fill;

  public ModelCard(String json) throws IOException {
    try {
      JSONObject card = new JSONObject(json);
      if (card.getInt("format") > FORMAT) {
        throw new IOException("The model card needs a newer version of this library");
      }
      JSONObject signature = card.isNull("signature") ? null : card.getJSONObject("signature");
      if (signature != null && (signature.optBoolean("deep") || card.optString("task").equals("raw"))) {
        throw new IOException("This library runs only models from a photo to a photo");
      }
      channels = card.getInt("channels");
      outputChannels = signature == null ? channels : signature.getInt("output_channels");
      scale = signature == null ? 1 : signature.getInt("scale");
      takesSigma = signature != null && signature.getJSONArray("inputs").length() > 1;
      largestSigma = largestSigma(card.optJSONObject("noise"));
      fixedSize = card.optBoolean("static");
      tileHeight = card.getInt("tile");
      tileWidth = card.optInt("tile_width", tileHeight);
      stride = card.getInt("stride");
      halo = card.getInt("halo");
      integer = card.getString("tflite_type").equals("int8");
      onnxInteger = card.getString("onnx_type").equals("uint8");
      fill = Fill.valueOf(card.optString("fill", "symmetric").toUpperCase(Locale.ROOT));
    } catch (JSONException e) {
      throw new IOException("Not a model card: " + e.getMessage(), e);
    } catch (IllegalArgumentException e) {
      throw new IOException("The model card's fill is not one that this library knows", e);
    }
    boolean sized = stride > 0 && halo >= 0 && fits(tileHeight) && fits(tileWidth);
    boolean photos =
        (channels == 1 || channels == 3 || channels == 4)
            && (outputChannels == channels || (channels == 4 && outputChannels == 3));
    if (!sized || halo % stride != 0 || !photos || scale < 1 || scale > LARGEST_SCALE) {
      throw new IOException("The model card's channels, tile, stride and halo do not fit together");
    }
  }

  /** Whether its result can be blended with its input. */
  public boolean hasStrength() {
    return scale == 1 && channels < 4;
  }

  /** How many values the model gives for a tile of this size. */
  public int outputLength(int height, int width) {
    return height * width * scale * scale * outputChannels;
  }

  /** Stronger noise would overflow the ranges that calibration chose. */
  private static int largestSigma(JSONObject noise) throws JSONException {
    JSONArray range = noise == null ? null : noise.optJSONArray("sigma");
    if (range != null) {
      return (int) Math.max(range.getDouble(0), range.getDouble(1));
    }
    return noise == null ? 255 : noise.optInt("sigma", 255);
  }

  private boolean fits(int side) {
    return side > 2L * halo && side <= LARGEST_TILE && side % stride == 0;
  }
}
