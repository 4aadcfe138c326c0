/* Checks hetgan_edge.h with a stand-in model, against that model run on the whole image. */

#include <stdio.h>
#include <string.h>

#include "hetgan_edge.h"

#define CHECK(condition) check(condition, #condition, __LINE__)

enum { GAP = 0xA5 };
static const int PIXEL_BYTES[] = {1, 3, 4, 4};

static void check(bool held, const char *condition, int line) {
    if (held) return;
    fprintf(stderr, "test_header.c:%d: %s is false\n", line, condition);
    exit(1);
}

static int below(int limit) {
    static uint32_t state = 1;
    state = state * 1664525U + 1013904223U;
    return (int)((state >> 8) % (uint32_t)limit);
}

typedef struct trial {
    hge_model model;
    int runs, failing_run, reports, last_report;
    double done;
} trial;

/* Each value depends on its channel, its place in a stride, and the corners of its halo. */
static bool scramble(void *context, const uint8_t *noisy, uint8_t *denoised, int width,
                     int height) {
    trial *state = (trial *)context;
    const hge_model *model = &state->model;
    for (int i = 0; i < width * height * model->channels; i++) {
        const int c = i % model->channels, x = i / model->channels % width,
                  y = i / model->channels / width;
        int sum = noisy[i] * (2 * c + 1) + 5 * (x % model->stride) + 11 * (y % model->stride);
        for (int corner = 0; corner < 4; corner++) {
            const int u = x + (corner % 2 * 2 - 1) * model->halo,
                      v = y + (corner / 2 * 2 - 1) * model->halo;
            if (u >= 0 && u < width && v >= 0 && v < height)
                sum += noisy[(v * width + u) * model->channels + c] * (2 * corner + 3);
        }
        denoised[i] = (uint8_t)sum;
    }
    return ++state->runs != state->failing_run;
}

static int tile_width(const hge_model *model) {
    return model->tile_width ? model->tile_width : model->tile;
}

static bool run_tile(void *context, const uint8_t *noisy, uint8_t *denoised, int width,
                     int height) {
    const hge_model *model = &((trial *)context)->model;
    CHECK(width <= tile_width(model) && height <= model->tile);
    CHECK(width % model->stride == 0 && height % model->stride == 0);
    CHECK(!model->fixed_size || (width == tile_width(model) && height == model->tile));
    return scramble(context, noisy, denoised, width, height);
}

static bool report(void *context, double done) {
    trial *state = (trial *)context;
    CHECK(state->reports ? done > state->done : done == 0);
    state->done = done;
    return ++state->reports != state->last_report;
}

static void start(trial *state, int channels, int tile, int stride, int halo) {
    const trial fresh = {
        {channels, tile, stride, halo, HGE_SYMMETRIC, false, run_tile, report, state, 0, 0, 0},
        0,
        0,
        0,
        0,
        0};
    *state = fresh;
}

/* The last row has no gap after it, so AddressSanitizer sees any step past its end. */
static hge_image make_image(int width, int height, hge_format format) {
    const size_t used = (size_t)width * (size_t)PIXEL_BYTES[format];
    hge_image image = {NULL, width, height, used + (size_t)below(8), format};
    const size_t bytes = image.row_bytes * (size_t)(height - 1) + used;
    image.pixels = (uint8_t *)malloc(bytes);
    CHECK(image.pixels != NULL);
    for (size_t i = 0; i < bytes; i++)
        image.pixels[i] = (uint8_t)(i % image.row_bytes < used ? below(256) : GAP);
    return image;
}

static uint8_t value(const hge_image *image, int x, int y, int colour) {
    const int place = image->format == HGE_BGRA && colour < 3 ? 2 - colour : colour;
    return image
        ->pixels[(size_t)y * image->row_bytes + (size_t)(x * PIXEL_BYTES[image->format] + place)];
}

/* Walks from the edge, turning at each end. */
static int filled(int index, int length, hge_fill fill) {
    int at = index < length ? index : length - 1, direction = 1;
    for (int steps = index - at; steps > 0 && length > 1 && fill != HGE_REPLICATE; steps--) {
        const bool turns = at + direction < 0 || at + direction >= length;
        if (turns) direction = -direction;
        if (!turns || fill == HGE_REFLECT) at += direction;
    }
    return at;
}

static int padded(const hge_model *model, int side, int length) {
    while (length % model->stride || (model->fixed_size && length < side)) length++;
    return length;
}

static void compare_with_whole(trial *state, const hge_image *noisy, const hge_image *result,
                               int first) {
    static uint8_t input[128 * 128 * 3], whole[128 * 128 * 3];
    const int width = padded(&state->model, tile_width(&state->model), noisy->width),
              height = padded(&state->model, state->model.tile, noisy->height);
    const int channels = state->model.channels;
    for (int i = 0; i < width * height * channels; i++) {
        const int x = i / channels % width, y = i / channels / width;
        const hge_fill fill = state->model.fill;
        input[i] = value(noisy, filled(x, noisy->width, fill), filled(y, noisy->height, fill),
                         first + i % channels);
        if (fill == HGE_ZEROS && (x >= noisy->width || y >= noisy->height)) input[i] = 0;
    }
    scramble(state, input, whole, width, height);
    for (int i = 0; i < width * noisy->height * channels; i++) {
        const int x = i / channels % width, y = i / channels / width;
        CHECK(x >= noisy->width || value(result, x, y, first + i % channels) == whole[i]);
    }
}

static void tiles_join_into_the_whole_result(void) {
    const hge_format format = (hge_format)below(4);
    const int stride = 1 + below(4), halo = stride * below(4), step = PIXEL_BYTES[format];
    trial state;
    start(&state, format == HGE_GREY || below(2) ? 1 : 3, 2 * halo + stride * (1 + below(8)),
          stride, halo);
    if (below(2)) state.model.tile_width = 2 * halo + stride * (1 + below(8));
    state.model.fixed_size = below(2);
    state.model.fill = (hge_fill)below(4);
    const hge_image noisy = make_image(1 + below(1 + below(90)), 1 + below(1 + below(90)), format);
    const hge_image result = make_image(noisy.width, noisy.height, format);
    CHECK(hge_denoise(&state.model, &noisy, &result) == HGE_OK && state.done == 1);
    for (int first = 0; first < (step == 1 ? 1 : 3); first += state.model.channels)
        compare_with_whole(&state, &noisy, &result, first);
    for (int y = 0; y < noisy.height; y++) {
        for (int x = 0; x < noisy.width && step == 4; x++)
            CHECK(value(&result, x, y, 3) == value(&noisy, x, y, 3));
        for (size_t i = (size_t)noisy.width * (size_t)step;
             y + 1 < noisy.height && i < result.row_bytes; i++)
            CHECK(result.pixels[(size_t)y * result.row_bytes + i] == GAP);
    }
    free(noisy.pixels);
    free(result.pixels);
}

static void it_stops_when_asked_or_when_a_run_fails(const hge_image *noisy,
                                                    const hge_image *result) {
    trial state;
    for (int runs = 0; runs < 5; runs++) {
        start(&state, 3, 16, 2, 2);
        state.last_report = runs + 1;
        CHECK(hge_denoise(&state.model, noisy, result) == HGE_CANCELLED && state.runs == runs);
    }
    start(&state, 1, 16, 2, 2);
    state.failing_run = 2;
    state.model.progress = NULL;
    CHECK(hge_denoise(&state.model, noisy, result) == HGE_RUN_FAILED && state.runs == 2);
}

static void bad_arguments_are_refused(const hge_image *noisy, const hge_image *result) {
    const int cards[][4] = {{2, 16, 2, 2}, {3, 16, 0, 2},  {3, 16, 2, 8},  {3, 15, 2, 2},
                            {3, 16, 2, 3}, {3, 16, 2, -2}, {3, 8192, 2, 2}};
    trial state;
    for (size_t i = 0; i < sizeof cards / sizeof *cards; i++) {
        start(&state, cards[i][0], cards[i][1], cards[i][2], cards[i][3]);
        CHECK(hge_denoise(&state.model, noisy, result) == HGE_BAD_MODEL);
    }
    start(&state, 3, 16, 2, 2);
    hge_image others[] = {*result, *result, *result, *result, *noisy};
    others[0].pixels = NULL;
    others[1].height--;
    others[2].row_bytes = (size_t)result->width;
    others[3].format = HGE_GREY;
    others[4].pixels += noisy->row_bytes;
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        CHECK(hge_denoise(&state.model, noisy, &others[i]) == HGE_BAD_IMAGE);
    hge_image grey = *noisy;
    grey.format = HGE_GREY;
    CHECK(hge_denoise(&state.model, &grey, &others[3]) == HGE_BAD_IMAGE && state.runs == 0);
}

int main(void) {
    for (int i = 0; i < 300; i++) tiles_join_into_the_whole_result();
    const hge_image noisy = make_image(40, 40, HGE_RGB), result = make_image(40, 40, HGE_RGB);
    it_stops_when_asked_or_when_a_run_fails(&noisy, &result);
    bad_arguments_are_refused(&noisy, &result);
    free(noisy.pixels);
    free(result.pixels);
    return 0;
}
