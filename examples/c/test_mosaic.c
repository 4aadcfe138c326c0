/* `test_mosaic WIDTH HEIGHT RED_X RED_Y < VALUES > VALUES` runs hge_denoise_mosaic with a stand-in
 * model, for test_mosaic.py to compare with Python. */

#include <stdio.h>

#include "hetgan_edge.h"

/* Each plane is averaged with the pixel to its left, in its own proportion. */
static bool smooth(void *context, const uint8_t *noisy, uint8_t *denoised, int width, int height) {
    (void)context;
    for (int i = 0; i < 4 * width * height; i++) {
        const int share = 1 + i % 4, left = i / 4 % width ? noisy[i - 4] : 0;
        denoised[i] = (uint8_t)((share * left + (15 - share) * noisy[i] + 7) / 15);
    }
    return true;
}

int main(int argc, char **argv) {
    if (argc != 5) return 2;
    int given[4];
    for (int i = 0; i < 4; i++) given[i] = (int)strtol(argv[i + 1], NULL, 10);
    const size_t count = (size_t)given[0] * (size_t)given[1];
    const hge_model model = {4, 16, 1, 1, HGE_SYMMETRIC, false, smooth, NULL, NULL, 0, 1, 4};
    const hge_transform transform = {3, 12, 0.003F};
    const hge_mosaic mosaic = {(uint16_t *)calloc(count, 2),
                               given[0],
                               given[1],
                               (size_t)given[0],
                               given[2],
                               given[3],
                               {256, 250, 244, 238},
                               4095,
                               2e-3F,
                               1e-5F};
    const bool done = mosaic.values && fread(mosaic.values, 2, count, stdin) == count &&
                      hge_denoise_mosaic(&model, transform, &mosaic) == HGE_OK &&
                      fwrite(mosaic.values, 2, count, stdout) == count;
    free(mosaic.values);
    return done ? 0 : 1;
}
