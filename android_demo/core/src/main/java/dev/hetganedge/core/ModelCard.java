package dev.hetganedge.core;

import java.io.IOException;
import java.util.Locale;
import org.json.JSONException;
import org.json.JSONObject;

/** The JSON file that {@code hetgan-edge convert} writes beside a model. */
public final class ModelCard {
  private static final int FORMAT = 2;
  private static final int LARGEST_TILE = 4096;

  public final int channels;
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
      if (card.has("signature")) {
        throw new IOException("This library runs only models from one image to one of its size");
      }
      channels = card.getInt("channels");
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
    if (!sized || halo % stride != 0 || (channels != 1 && channels != 3)) {
      throw new IOException("The model card's channels, tile, stride and halo do not fit together");
    }
  }

  private boolean fits(int side) {
    return side > 2L * halo && side <= LARGEST_TILE && side % stride == 0;
  }
}
