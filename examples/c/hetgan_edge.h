/* Runs a model over an image of any size, a tile at a time. C99 or C++; no dependencies.
 *
 * You supply the function that runs the model on one tile. The tiles' results join into exactly
 * the whole-image result, unless the model's card has `global_reach`. There is no global state, so
 * threads may each denoise an image.
 *
 * SPDX-License-Identifier: Apache-2.0
 */
#ifndef HETGAN_EDGE_H
#define HETGAN_EDGE_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

enum { HGE_LARGEST_TILE = 4096, HGE_LARGEST_SIDE = 1 << 24, HGE_LARGEST_SCALE = 8 };

typedef enum hge_status {
    HGE_OK,
    HGE_CANCELLED,
    HGE_BAD_MODEL,
    HGE_BAD_IMAGE,
    HGE_NO_MEMORY,
    HGE_RUN_FAILED
} hge_status;

/* One byte a channel. The colours must not be premultiplied by alpha. */
typedef enum hge_format { HGE_GREY, HGE_RGB, HGE_RGBA, HGE_BGRA } hge_format;

/* What the model is shown past the image's bottom and right edges. */
typedef enum hge_fill { HGE_SYMMETRIC, HGE_REFLECT, HGE_REPLICATE, HGE_ZEROS } hge_fill;

typedef struct hge_image {
    uint8_t *pixels;
    int width, height;
    size_t row_bytes; /* From the start of one row to the start of the next. */
    hge_format format;
} hge_image;

typedef struct hge_model {
    int channels, tile, stride, halo; /* From the model's card. */
    hge_fill fill;                    /* Also from the card. */
    bool fixed_size;                  /* Whether `run` takes only whole tiles. */
    /* `noisy` holds height x width x channels bytes, with no gaps, and `denoised` takes the model's
     * output in the same way. Returns whether it ran. */
    bool (*run)(void *context, const uint8_t *noisy, uint8_t *denoised, int width, int height);
    /* May be NULL. Called first with 0 done, then after each tile. Return false to cancel. */
    bool (*progress)(void *context, double done);
    void *context;
    int tile_width;             /* From the card, if its tile is not square; otherwise 0. */
    int scale, output_channels; /* From the card's signature, if it has one; otherwise 0. */
} hge_model;

static inline const char *hge_describe(hge_status status) {
    switch (status) {
    case HGE_OK: return "done";
    case HGE_CANCELLED: return "cancelled";
    case HGE_BAD_MODEL: return "the model's channels, tile, stride, halo or run function is wrong";
    case HGE_BAD_IMAGE:
        return "the images are empty, overlapping, of the wrong sizes, or grey for a colour model";
    case HGE_NO_MEMORY: return "out of memory";
    case HGE_RUN_FAILED: return "the model failed to run";
    }
    return "unknown status";
}

/* Names that start with hge_impl are not for callers. */

/* Along one axis: a tile covers `size` pixels from `start`, and gives those from `from` to `to`. */
typedef struct hge_impl_span {
    int start, size, from, to;
} hge_impl_span;

/* The tile of `side` that carries on from the first `done` of `length` pixels. */
static inline hge_impl_span hge_impl_next(const hge_model *model, int side, int length, int done) {
    int padded = (length + model->stride - 1) / model->stride * model->stride;
    if (model->fixed_size && padded < side) padded = side;
    hge_impl_span span;
    span.size = padded < side ? padded : side;
    span.start = done < model->halo ? 0 : done - model->halo;
    span.from = done;
    span.to = span.start + span.size - model->halo;
    if (span.start + span.size >= padded) {
        span.start = padded - span.size;
        span.to = length;
    }
    if (span.to > length) span.to = length;
    return span;
}

static inline int hge_impl_count(const hge_model *model, int side, int length) {
    int count = 0;
    for (int done = 0; done < length; done = hge_impl_next(model, side, length, done).to) count++;
    return count;
}

/* The pixel that stands at `index`, which may be past the image's end. */
static inline size_t hge_impl_source(int index, int length, hge_fill fill) {
    if (index < length) return (size_t)index;
    if (length == 1 || (fill != HGE_SYMMETRIC && fill != HGE_REFLECT)) return (size_t)length - 1;
    const int repeated = fill == HGE_SYMMETRIC, period = 2 * (length - 1 + repeated);
    index %= period;
    return (size_t)(index < length ? index : period - repeated - index);
}

static inline size_t hge_impl_pixel_bytes(hge_format format) {
    if (format == HGE_GREY) return 1;
    return format == HGE_RGB ? 3 : 4;
}

/* Where in a pixel red (0), green (1), blue (2) or alpha (3) lies. */
static inline size_t hge_impl_place(hge_format format, int colour) {
    return (size_t)(format == HGE_BGRA && colour < 3 ? 2 - colour : colour);
}

static inline int hge_impl_scale(const hge_model *model) { return model->scale ? model->scale : 1; }

static inline int hge_impl_outputs(const hge_model *model) {
    return model->output_channels ? model->output_channels : model->channels;
}

/* One run of the model, on the image's colours from `first` on. */
static inline bool hge_impl_tile(const hge_model *model, const hge_image *noisy,
                                 const hge_image *result, hge_impl_span rows, hge_impl_span columns,
                                 int first, uint8_t *input, uint8_t *output) {
    const size_t step = hge_impl_pixel_bytes(noisy->format);
    uint8_t *next = input;
    for (int y = rows.start; y < rows.start + rows.size; y++) {
        const uint8_t *row =
            noisy->pixels + hge_impl_source(y, noisy->height, model->fill) * noisy->row_bytes;
        for (int x = columns.start; x < columns.start + columns.size; x++) {
            const uint8_t *pixel = row + hge_impl_source(x, noisy->width, model->fill) * step;
            const bool blank =
                model->fill == HGE_ZEROS && (x >= noisy->width || y >= noisy->height);
            for (int c = first; c < first + model->channels; c++) {
                const uint8_t value =
                    (size_t)c < step ? pixel[hge_impl_place(noisy->format, c)] : 255;
                *next++ = blank ? 0 : value;
            }
        }
    }
    if (!model->run(model->context, input, output, columns.size, rows.size)) return false;
    const int scale = hge_impl_scale(model), outputs = hge_impl_outputs(model);
    for (int y = rows.from * scale; y < rows.to * scale; y++) {
        const size_t line = (size_t)(y - rows.start * scale) * (size_t)columns.size;
        const size_t offset = (line + (size_t)(columns.from - columns.start)) * (size_t)scale;
        const uint8_t *kept = output + offset * (size_t)outputs;
        const uint8_t *original = noisy->pixels + (size_t)(y / scale) * noisy->row_bytes;
        for (int x = columns.from * scale; x < columns.to * scale; x++, kept += outputs) {
            uint8_t *pixel = result->pixels + (size_t)y * result->row_bytes + (size_t)x * step;
            if (step == 4) pixel[3] = original[(size_t)(x / scale) * 4 + 3];
            for (int c = 0; c < outputs && (size_t)c < step; c++)
                pixel[hge_impl_place(noisy->format, first + c)] = kept[c];
        }
    }
    return true;
}

static inline bool hge_impl_usable(const hge_image *image) {
    return image && image->pixels && image->width > 0 && image->width <= HGE_LARGEST_SIDE &&
           image->height > 0 && image->height <= HGE_LARGEST_SIDE &&
           (unsigned)image->format <= (unsigned)HGE_BGRA &&
           image->row_bytes >= (size_t)image->width * hge_impl_pixel_bytes(image->format);
}

static inline uintptr_t hge_impl_end(const hge_image *image) {
    return (uintptr_t)image->pixels + (size_t)(image->height - 1) * image->row_bytes +
           (size_t)image->width * hge_impl_pixel_bytes(image->format);
}

static inline bool hge_impl_fits(const hge_model *model, int side) {
    return side >= 1 && side <= HGE_LARGEST_TILE && model->halo <= (side - 1) / 2 &&
           side % model->stride == 0;
}

static inline hge_status hge_impl_check(const hge_model *model, const hge_image *noisy,
                                        const hge_image *result) {
    if (!model || !model->run || model->stride < 1 || model->halo < 0 ||
        model->halo % model->stride || !hge_impl_fits(model, model->tile) ||
        (model->tile_width && !hge_impl_fits(model, model->tile_width)))
        return HGE_BAD_MODEL;
    const int channels = model->channels, scale = hge_impl_scale(model);
    const int outputs = hge_impl_outputs(model);
    if ((channels != 1 && channels != 3 && channels != 4) || scale < 1 ||
        scale > HGE_LARGEST_SCALE || (outputs != channels && !(channels == 4 && outputs == 3)))
        return HGE_BAD_MODEL;
    if (!hge_impl_usable(noisy) || !hge_impl_usable(result) ||
        noisy->width * scale != result->width || noisy->height * scale != result->height ||
        noisy->format != result->format || (noisy->format == HGE_GREY && channels > 1))
        return HGE_BAD_IMAGE;
    /* A tile's halo must still be noisy after its neighbour has been written. */
    if ((uintptr_t)noisy->pixels < hge_impl_end(result) &&
        (uintptr_t)result->pixels < hge_impl_end(noisy))
        return HGE_BAD_IMAGE;
    return HGE_OK;
}

/* Denoises `noisy`, which is only read, into `result`, which has the same format and is `scale`
 * times as large. A grey model runs on each colour in turn. Alpha is copied, unless the model gives
 * it. Unless HGE_OK comes back, `result` may be part done. */
static inline hge_status hge_denoise(const hge_model *model, const hge_image *noisy,
                                     const hge_image *result) {
    hge_status status = hge_impl_check(model, noisy, result);
    if (status != HGE_OK) return status;
    const int width = noisy->width, height = noisy->height;
    const int tall = model->tile, wide = model->tile_width ? model->tile_width : tall;
    const int colours = noisy->format == HGE_GREY ? 1 : 3;
    const size_t pixels = (size_t)hge_impl_next(model, wide, width, 0).size *
                          (size_t)hge_impl_next(model, tall, height, 0).size;
    const size_t bytes = pixels * (size_t)model->channels, scale = (size_t)hge_impl_scale(model);
    uint8_t *buffers = (uint8_t *)calloc(1 + scale * scale, bytes);
    if (!buffers) return HGE_NO_MEMORY;

    const double tiles =
        (double)hge_impl_count(model, wide, width) * hge_impl_count(model, tall, height);
    double done = 0;
    if (model->progress && !model->progress(model->context, 0)) status = HGE_CANCELLED;
    for (int y = 0; y < height && status == HGE_OK;) {
        const hge_impl_span rows = hge_impl_next(model, tall, height, y);
        for (int x = 0; x < width && status == HGE_OK;) {
            const hge_impl_span columns = hge_impl_next(model, wide, width, x);
            for (int first = 0; first < colours && status == HGE_OK; first += model->channels)
                if (!hge_impl_tile(model, noisy, result, rows, columns, first, buffers,
                                   buffers + bytes))
                    status = HGE_RUN_FAILED;
            done += 1;
            if (status == HGE_OK && model->progress &&
                !model->progress(model->context, done / tiles))
                status = HGE_CANCELLED;
            x = columns.to;
        }
        y = rows.to;
    }
    free(buffers);
    return status;
}

/* A Bayer mosaic, for a model whose card has a `transform`. */
typedef struct hge_mosaic {
    uint16_t *values;
    int width, height;
    size_t row_values;     /* From the start of one row to the start of the next. */
    int red_x, red_y;      /* Of the first red pixel: each is 0 or 1. */
    float black[4], white; /* Black for red, the green beside it, the green below it, and blue. */
    float shot, read;      /* With black 0 and white 1, light x has the variance shot * x + read. */
} hge_mosaic;

/* The card's `transform`. */
typedef struct hge_transform {
    float below_black, least_span, own_error;
} hge_transform;

/* Which of the four planes the pixel is in. */
static inline int hge_impl_plane(const hge_mosaic *mosaic, int x, int y) {
    return 2 * ((y + mosaic->red_y) % 2) + (x + mosaic->red_x) % 2;
}

static inline float hge_impl_light(const hge_mosaic *mosaic, int x, int y, float range) {
    const float value = mosaic->values[(size_t)y * mosaic->row_values + (size_t)x];
    return (value - mosaic->black[hge_impl_plane(mosaic, x, y)]) / range;
}

static inline float hge_impl_sigmas(float light, float shot, float at_black) {
    return 2 * light / (sqrtf(shot * fmaxf(light, 0) + at_black * at_black) + at_black);
}

/* The nearest pixel of the same colour, for a place just outside the mosaic. */
static inline int hge_impl_inside(int index, int length) {
    if (index < 0) return 1;
    return index < length ? index : index - 2;
}

/* Denoises `mosaic` where it is. Unless HGE_OK comes back, it is as it was. */
static inline hge_status hge_denoise_mosaic(const hge_model *model, hge_transform transform,
                                            const hge_mosaic *mosaic) {
    if (!model || model->channels != 4 || hge_impl_outputs(model) != 4 ||
        hge_impl_scale(model) != 1 || !(transform.least_span > 0))
        return HGE_BAD_MODEL;
    if (!mosaic || !mosaic->values || mosaic->width < 2 || mosaic->width > HGE_LARGEST_SIDE ||
        mosaic->height < 2 || mosaic->height > HGE_LARGEST_SIDE ||
        mosaic->row_values < (size_t)mosaic->width || (unsigned)mosaic->red_x > 1 ||
        (unsigned)mosaic->red_y > 1 || !(mosaic->shot > 0 && mosaic->read >= 0))
        return HGE_BAD_IMAGE;
    const float *black = mosaic->black, shot = mosaic->shot;
    const float range = mosaic->white - fmaxf(fmaxf(black[0], black[1]), fmaxf(black[2], black[3]));
    if (!(range >= 1)) return HGE_BAD_IMAGE;
    float peak = 0;
    for (int y = 0; y < mosaic->height; y++)
        for (int x = 0; x < mosaic->width; x++)
            peak = fmaxf(peak, hge_impl_light(mosaic, x, y, range));
    peak = fminf(peak, 1);
    const float at_black = sqrtf(mosaic->read + 1 / (12 * range * range) + 0.375F * shot * shot);
    const float below = transform.below_black;
    const float span = fmaxf(hge_impl_sigmas(peak, shot, at_black) + below, transform.least_span);
    const float kept = 1 - 1 / (1 + transform.own_error * span * transform.own_error * span);

    const int width = (mosaic->width + mosaic->red_x + 1) / 2;
    const int height = (mosaic->height + mosaic->red_y + 1) / 2;
    const size_t row_bytes = (size_t)width * 4;
    uint8_t *planes = (uint8_t *)calloc(2 * (size_t)height, row_bytes);
    if (!planes) return HGE_NO_MEMORY;
    const hge_image noisy = {planes, width, height, row_bytes, HGE_RGBA};
    const hge_image result = {planes + (size_t)height * row_bytes, width, height, row_bytes,
                              HGE_RGBA};
    for (int row = 0; row < height; row++) {
        for (int i = 0; i < 4 * width; i++) {
            const int x = hge_impl_inside(i / 4 * 2 + i % 2 - mosaic->red_x, mosaic->width);
            const int y = hge_impl_inside(2 * row + i / 2 % 2 - mosaic->red_y, mosaic->height);
            const float sigmas =
                hge_impl_sigmas(hge_impl_light(mosaic, x, y, range), shot, at_black);
            const float shown = fminf(fmaxf((sigmas + below) / span, 0), 1);
            planes[(size_t)row * row_bytes + (size_t)i] = (uint8_t)rintf(255 * shown);
        }
    }
    const hge_status status = hge_denoise(model, &noisy, &result);
    for (int y = 0; y < mosaic->height && status == HGE_OK; y++) {
        const uint8_t *row = result.pixels + (size_t)((y + mosaic->red_y) / 2) * row_bytes;
        for (int x = 0; x < mosaic->width; x++) {
            const int plane = hge_impl_plane(mosaic, x, y);
            const float light = hge_impl_light(mosaic, x, y, range);
            const uint8_t output = row[(x + mosaic->red_x) / 2 * 4 + plane];
            const float made = (float)output / 255 * span - below;
            const float sigmas = made + kept * (hge_impl_sigmas(light, shot, at_black) - made);
            const float clean = fminf(sigmas * (at_black + shot / 4 * fmaxf(sigmas, 0)), peak);
            /* A clipped highlight stays clipped. A hot pixel falls much further. */
            if (light >= 0.9999F * peak && clean > peak / 2) continue;
            const float value = fminf(fmaxf(clean * range + black[plane], 0), UINT16_MAX);
            mosaic->values[(size_t)y * mosaic->row_values + (size_t)x] = (uint16_t)rintf(value);
        }
    }
    free(planes);
    return status;
}

#endif
