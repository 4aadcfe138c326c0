/* Denoises a binary PPM image with an .onnx file from `hetgan-edge convert`, in ONNX Runtime. */

#include <math.h>
#include <onnxruntime_c_api.h>
#include <stdio.h>
#include <string.h>

#include "hetgan_edge.h"
#include "ppm.h"

typedef struct runtime {
    const OrtApi *api;
    OrtEnv *environment;
    OrtSession *session;
    OrtAllocator *allocator;
    const hge_model *model;
    int sigma; /* In levels, or -1 for a model that is not told the noise. */
    bool takes_floats, takes_sigma;
} runtime;

static bool fail(const char *subject, const char *cause) {
    fprintf(stderr, "error: %s: %s\n", subject, cause);
    return false;
}

static bool ok(const runtime *ort, OrtStatus *status) {
    if (!status) return true;
    fail("ONNX Runtime", ort->api->GetErrorMessage(status));
    ort->api->ReleaseStatus(status);
    return false;
}

/* A tensor of the file's type, which holds `pixels`. */
static bool make_input(const runtime *ort, const int64_t *shape, const uint8_t *pixels,
                       OrtValue **tensor) {
    const size_t count = (size_t)(shape[1] * shape[2] * shape[3]);
    const ONNXTensorElementDataType type = ort->takes_floats ? ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT
                                                             : ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8;
    void *data = NULL;
    if (!ok(ort, ort->api->CreateTensorAsOrtValue(ort->allocator, shape, 4, type, tensor)) ||
        !ok(ort, ort->api->GetTensorMutableData(*tensor, &data)))
        return false;
    if (!ort->takes_floats) memcpy(data, pixels, count);
    for (size_t i = 0; ort->takes_floats && i < count; i++)
        ((float *)data)[i] = (float)pixels[i] / 255;
    return true;
}

static bool run_tile(void *context, const uint8_t *noisy, uint8_t *denoised, int width,
                     int height) {
    const runtime *ort = (const runtime *)context;
    const hge_model *model = ort->model;
    const int64_t shape[] = {1, height, width, model->channels}, single[] = {1, 1, 1, 1};
    const int64_t scale = model->scale;
    const int64_t made[] = {1, height * scale, width * scale, model->output_channels};
    const size_t count = (size_t)(made[1] * made[2] * made[3]);
    const uint8_t sigma = (uint8_t)ort->sigma;
    const char *names[] = {"noisy", "sigma", "denoised"};
    OrtValue *tensors[] = {NULL, NULL, NULL};
    void *data = NULL;
    /* The output is made here too, so that the runtime refuses a file that belies its card. */
    const bool ran =
        make_input(ort, shape, noisy, &tensors[0]) &&
        make_input(ort, single, &sigma, &tensors[1]) &&
        make_input(ort, made, denoised, &tensors[2]) &&
        ok(ort, ort->api->Run(ort->session, NULL, names, (const OrtValue *const *)tensors,
                              ort->takes_sigma ? 2 : 1, &names[2], 1, &tensors[2])) &&
        ok(ort, ort->api->GetTensorMutableData(tensors[2], &data));
    if (ran && !ort->takes_floats) memcpy(denoised, data, count);
    for (size_t i = 0; ran && ort->takes_floats && i < count; i++)
        denoised[i] = (uint8_t)rintf(fminf(fmaxf(((float *)data)[i], 0), 1) * 255);
    for (int i = 0; i < 3; i++) ort->api->ReleaseValue(tensors[i]);
    return ran;
}

/* What follows a key in the card's JSON. No other key or text in it can look like these. */
static const char *value_of(const char *card, const char *quoted_key) {
    const char *found = strstr(card, quoted_key);
    return found ? found + strlen(quoted_key) + strspn(found + strlen(quoted_key), " ") : "";
}

static bool has(const char *card, const char *quoted_key, const char *start) {
    return strncmp(value_of(card, quoted_key), start, strlen(start)) == 0;
}

static int number(const char *card, const char *quoted_key) {
    const char *text = value_of(card, quoted_key);
    const long value = strtol(text, NULL, 10);
    return *text && value >= 0 && value <= HGE_LARGEST_TILE ? (int)value : -1;
}

static bool read_card(runtime *ort, const char *path, hge_model *model) {
    OrtModelMetadata *metadata = NULL;
    char *card = NULL;
    const bool read = ok(ort, ort->api->SessionGetModelMetadata(ort->session, &metadata)) &&
                      ok(ort, ort->api->ModelMetadataLookupCustomMetadataMap(
                                  metadata, ort->allocator, "hetgan_edge", &card));
    ort->api->ReleaseModelMetadata(metadata);
    if (!card) return read && fail(path, "has no card; make it with hetgan-edge convert");
    const int format = number(card, "\"format\":");
    const bool known = format == 1 || format == 2;
    const bool plain = !has(card, "\"signature\":", "{");
    const bool for_photos = !has(card, "\"deep\":", "true") && !has(card, "\"task\":", "\"raw");
    model->channels = number(card, "\"channels\":");
    model->output_channels = plain ? model->channels : number(card, "\"output_channels\":");
    model->scale = plain ? 1 : number(card, "\"scale\":");
    model->fixed_size = has(card, "\"static\":", "true");
    if (number(card, "\"tile_width\":") > 0) model->tile_width = number(card, "\"tile_width\":");
    ort->takes_sigma = strstr(card, "\"uniform\":true") != NULL;
    model->tile = number(card, "\"tile\":");
    model->stride = number(card, "\"stride\":");
    model->halo = number(card, "\"halo\":");
    const char *fills[] = {"\"symmetric", "\"reflect", "\"replicate", "\"zeros"};
    for (int i = 0; i < 4; i++)
        if (has(card, "\"fill\":", fills[i])) model->fill = (hge_fill)i;
    ort->takes_floats = has(card, "\"onnx_type\":", "\"float");
    ort->allocator->Free(ort->allocator, card);
    if (!known) return fail(path, "its card has a format that this program does not know");
    if (!for_photos) return fail(path, "does not map a photo to a photo");
    if (model->scale < 1 || model->scale > HGE_LARGEST_SCALE) return fail(path, "has a bad scale");
    if (ort->takes_sigma == (ort->sigma >= 0)) return true;
    return fail(path, ort->takes_sigma ? "takes a noise level; give SIGMA" : "takes no SIGMA");
}

static bool open_model(runtime *ort, const char *path) {
    OrtSessionOptions *options = NULL;
    const bool opened =
        ok(ort, ort->api->CreateEnv(ORT_LOGGING_LEVEL_ERROR, "denoise", &ort->environment)) &&
        ok(ort, ort->api->DisableTelemetryEvents(ort->environment)) &&
        ok(ort, ort->api->GetAllocatorWithDefaultOptions(&ort->allocator)) &&
        ok(ort, ort->api->CreateSessionOptions(&options)) &&
        ok(ort, ort->api->CreateSession(ort->environment, path, options, &ort->session));
    ort->api->ReleaseSessionOptions(options);
    return opened;
}

static bool denoise_file(const hge_model *model, const char *source, const char *target) {
    hge_image noisy = {NULL, 0, 0, 0, HGE_RGB};
    const char *problem = read_ppm(source, &noisy);
    hge_image result = noisy;
    result.width = problem ? 0 : noisy.width * model->scale;
    result.height = problem ? 0 : noisy.height * model->scale;
    result.row_bytes = (size_t)result.width * 3;
    result.pixels = problem ? NULL : (uint8_t *)calloc((size_t)result.height, result.row_bytes);
    if (!problem) {
        const hge_status status =
            result.pixels ? hge_denoise(model, &noisy, &result) : HGE_NO_MEMORY;
        if (status != HGE_OK) problem = hge_describe(status);
    }
    const char *subject = problem ? source : target;
    if (!problem) problem = write_ppm(target, &result);
    free(noisy.pixels);
    free(result.pixels);
    return !problem || fail(subject, problem);
}

int main(int argc, char **argv) {
    char *end = NULL;
    const long sigma = argc == 5 ? strtol(argv[4], &end, 10) : -1;
    if (argc != 4 && (argc != 5 || end == argv[4] || *end || sigma < 0 || sigma > 255)) {
        fputs("usage: denoise MODEL.onnx NOISY.ppm RESULT.ppm [SIGMA, from 0 to 255]\n", stderr);
        return 2;
    }
    /* Recent releases start their telemetry before DisableTelemetryEvents can be called. */
    setenv("ORT_DISABLE_TELEMETRY", "1", 1);
    hge_model model = {0, 0, 0, 0, HGE_SYMMETRIC, false, run_tile, NULL, NULL, 0, 0, 0};
    runtime ort = {OrtGetApiBase()->GetApi(ORT_API_VERSION),
                   NULL,
                   NULL,
                   NULL,
                   &model,
                   (int)sigma,
                   false,
                   false};
    if (!ort.api) return !fail("ONNX Runtime", "the library is older than its header");
    model.context = &ort;
    const bool done = open_model(&ort, argv[1]) && read_card(&ort, argv[1], &model) &&
                      denoise_file(&model, argv[2], argv[3]);
    ort.api->ReleaseSession(ort.session);
    ort.api->ReleaseEnv(ort.environment);
    return done ? 0 : 1;
}
