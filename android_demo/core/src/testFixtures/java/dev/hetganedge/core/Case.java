package dev.hetganedge.core;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** A line of the cases.txt that tests/expected_outputs.py writes, with its images as RGBA. */
public final class Case {
  public final String name;
  public final Strength strength;
  public final int sigma;
  public final int width;
  public final int height;
  public final byte[] noisy;
  public final byte[] expected;

  private Case(Path folder, String[] words) throws IOException {
    name = words[4];
    strength = new Strength(Double.parseDouble(words[1]), Double.parseDouble(words[2]));
    sigma = words[5].equals("0") ? Tiler.NO_SIGMA : Integer.parseInt(words[5]);
    byte[] input = Files.readAllBytes(folder.resolve(words[3]));
    String[] header = new String(input, StandardCharsets.ISO_8859_1).split("\\s", 4);
    width = Integer.parseInt(header[1]);
    height = Integer.parseInt(header[2]);
    noisy = rgba(input);
    expected = rgba(Files.readAllBytes(folder.resolve(name)));
  }

  public static List<Case> of(Path folder, String runtime) throws IOException {
    List<Case> cases = new ArrayList<>();
    for (String line : Files.readAllLines(folder.resolve("cases.txt"))) {
      if (line.startsWith(runtime)) {
        cases.add(new Case(folder, line.split(" ")));
      }
    }
    return cases;
  }

  private static byte[] rgba(byte[] ppm) {
    String[] header = new String(ppm, StandardCharsets.ISO_8859_1).split("\\s", 4);
    int count = Integer.parseInt(header[1]) * Integer.parseInt(header[2]);
    byte[] pixels = new byte[count * 4];
    for (int i = 0, next = ppm.length - count * 3; i < pixels.length; i++) {
      pixels[i] = i % 4 == 3 ? (byte) 255 : ppm[next++];
    }
    return pixels;
  }
}
