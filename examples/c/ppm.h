/* Binary PPM files of 8-bit RGB. Each function returns NULL, or what went wrong. */
#ifndef PPM_H
#define PPM_H

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "hetgan_edge.h"

/* The header's next number and the one space after it, or 0. */
static int ppm_number(FILE *file) {
    int value = 0;
    bool comment = false;
    for (int c = getc(file); c != EOF && value <= HGE_LARGEST_SIDE; c = getc(file)) {
        comment = c == '#' || (comment && c != '\n');
        if (comment) continue;
        const bool space = c == ' ' || (c >= '\t' && c <= '\r');
        if (c >= '0' && c <= '9') {
            value = 10 * value + c - '0';
        } else if (value || !space) {
            return space ? value : 0;
        }
    }
    return 0;
}

/* The caller frees `image->pixels`, whatever the outcome. */
static const char *read_ppm(const char *path, hge_image *image) {
    FILE *file = fopen(path, "rb");
    if (!file) return strerror(errno);
    char magic[2];
    const char *problem = "is not a binary PPM file of 8-bit RGB, of at most 250 megapixels";
    if (fread(magic, 1, 2, file) == 2 && memcmp(magic, "P6", 2) == 0) {
        image->width = ppm_number(file);
        image->height = image->width ? ppm_number(file) : 0;
        image->row_bytes = (size_t)image->width * 3;
        const size_t rows = (size_t)image->height;
        if (rows && image->width <= 250000000 / image->height && ppm_number(file) == 255) {
            image->pixels = (uint8_t *)malloc(image->row_bytes * rows);
            problem = image->pixels ? "is cut short" : hge_describe(HGE_NO_MEMORY);
            if (image->pixels && fread(image->pixels, image->row_bytes, rows, file) == rows)
                problem = NULL;
        }
    }
    fclose(file);
    return problem;
}

/* Never replaces a file, and leaves none that is part written. */
static const char *write_ppm(const char *path, const hge_image *image) {
    FILE *file = fopen(path, "wbx");
    if (!file) return strerror(errno);
    const size_t rows = (size_t)image->height;
    const bool written = fprintf(file, "P6\n%d %d\n255\n", image->width, image->height) > 0 &&
                         fwrite(image->pixels, image->row_bytes, rows, file) == rows;
    if (fclose(file) == 0 && written) return NULL;
    const char *problem = strerror(errno);
    remove(path);
    return problem;
}

#endif
