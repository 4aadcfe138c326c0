/* Runs a denoiser over an image of any size, a tile at a time. C99 or C++; no dependencies.
 *
 * You supply the function that runs the model on one tile. The tiles' results join into exactly
 * the whole-image result, unless the model's card has `global_reach`. There is no global state, so
 * threads may each denoise an image.
 *
 * SPDX-License-Identifier: Apache-2.0
 */
#ifndef HETGAN_EDGE_H
#define HETGAN_EDGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

enum { HGE_LARGEST_TILE = 4096, HGE_LARGEST_SIDE = 1 << 24 };

typedef enum hge_status {
    HGE_OK,
    HGE_CANCELLED,
    HGE_BAD_MODEL,
    HGE_BAD_IMAGE,
    HGE_NO_MEMORY,
    HGE_RUN_FAILED
} hge_status;

/* One byte a channel. Alpha is copied, and the colours must not be premultiplied by it. */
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
    /* Both buffers hold height x width x channels bytes, with no gaps. Returns whether it ran. */
    bool (*run)(void *context, const uint8_t *noisy, uint8_t *denoised, int width, int height);
    /* May be NULL. Called first with 0 done, then after each tile. Return false to cancel. */
    bool (*progress)(void *context, double done);
    void *context;
    int tile_width; /* From the card, if its tile is not square; otherwise 0. */
} hge_model;

static inline const char *hge_describe(hge_status status) {
    switch (status) {
    case HGE_OK: return "done";
    case HGE_CANCELLED: return "cancelled";
    case HGE_BAD_MODEL: return "the model's channels, tile, stride, halo or run function is wrong";
    case HGE_BAD_IMAGE:
        return "the images are empty, unlike, overlapping, or grey for a colour model";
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

/* Where in a pixel red (0), green (1) or blue (2) lies. */
static inline size_t hge_impl_place(hge_format format, int colour) {
    return (size_t)(format == HGE_BGRA ? 2 - colour : colour);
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
            for (int c = first; c < first + model->channels; c++)
                *next++ = blank ? 0 : pixel[hge_impl_place(noisy->format, c)];
        }
    }
    if (!model->run(model->context, input, output, columns.size, rows.size)) return false;
    for (int y = rows.from; y < rows.to; y++) {
        const int offset = (y - rows.start) * columns.size + columns.from - columns.start;
        const uint8_t *kept = output + (size_t)offset * (size_t)model->channels;
        for (int x = columns.from; x < columns.to; x++) {
            uint8_t *pixel = result->pixels + (size_t)y * result->row_bytes + (size_t)x * step;
            for (int c = first; c < first + model->channels; c++)
                pixel[hge_impl_place(noisy->format, c)] = *kept++;
            if (step == 4)
                pixel[3] = noisy->pixels[(size_t)y * noisy->row_bytes + (size_t)x * 4 + 3];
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
    if (!model || !model->run || (model->channels != 1 && model->channels != 3) ||
        model->stride < 1 || model->halo < 0 || model->halo % model->stride ||
        !hge_impl_fits(model, model->tile) ||
        (model->tile_width && !hge_impl_fits(model, model->tile_width)))
        return HGE_BAD_MODEL;
    if (!hge_impl_usable(noisy) || !hge_impl_usable(result) || noisy->width != result->width ||
        noisy->height != result->height || noisy->format != result->format ||
        (noisy->format == HGE_GREY && model->channels == 3))
        return HGE_BAD_IMAGE;
    /* A tile's halo must still be noisy after its neighbour has been written. */
    if ((uintptr_t)noisy->pixels < hge_impl_end(result) &&
        (uintptr_t)result->pixels < hge_impl_end(noisy))
        return HGE_BAD_IMAGE;
    return HGE_OK;
}

/* Denoises `noisy`, which is only read, into `result`, which has the same size and format.
 * A grey model runs on each colour in turn. Unless HGE_OK comes back, `result` may be part done. */
static inline hge_status hge_denoise(const hge_model *model, const hge_image *noisy,
                                     const hge_image *result) {
    hge_status status = hge_impl_check(model, noisy, result);
    if (status != HGE_OK) return status;
    const int width = noisy->width, height = noisy->height;
    const int tall = model->tile, wide = model->tile_width ? model->tile_width : tall;
    const int colours = noisy->format == HGE_GREY ? 1 : 3;
    const size_t bytes = (size_t)hge_impl_next(model, wide, width, 0).size *
                         (size_t)hge_impl_next(model, tall, height, 0).size *
                         (size_t)model->channels;
    uint8_t *buffers = (uint8_t *)calloc(2, bytes);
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

#endif
