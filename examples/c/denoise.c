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
    int channels;
    bool takes_floats;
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

static bool run_tile(void *context, const uint8_t *noisy, uint8_t *denoised, int width,
                     int height) {
    const runtime *ort = (const runtime *)context;
    const int64_t shape[] = {1, height, width, ort->channels};
    const size_t count = (size_t)height * (size_t)width * (size_t)ort->channels;
    const ONNXTensorElementDataType type = ort->takes_floats ? ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT
                                                             : ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8;
    const char *names[] = {"noisy", "denoised"};
    OrtValue *tensors[] = {NULL, NULL};
    void *data[] = {NULL, NULL};
    bool ran = true;
    for (int i = 0; i < 2 && ran; i++)
        ran = ok(ort,
                 ort->api->CreateTensorAsOrtValue(ort->allocator, shape, 4, type, &tensors[i])) &&
              ok(ort, ort->api->GetTensorMutableData(tensors[i], &data[i]));

    if (ran && !ort->takes_floats) memcpy(data[0], noisy, count);
    for (size_t i = 0; ran && ort->takes_floats && i < count; i++)
        ((float *)data[0])[i] = (float)noisy[i] / 255;
    const OrtValue *input = tensors[0];
    ran = ran && ok(ort, ort->api->Run(ort->session, NULL, &names[0], &input, 1, &names[1], 1,
                                       &tensors[1]));
    if (ran && !ort->takes_floats) memcpy(denoised, data[1], count);
    for (size_t i = 0; ran && ort->takes_floats && i < count; i++)
        denoised[i] = (uint8_t)rintf(fminf(fmaxf(((float *)data[1])[i], 0), 1) * 255);

    for (int i = 0; i < 2; i++) ort->api->ReleaseValue(tensors[i]);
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
    model->channels = ort->channels = number(card, "\"channels\":");
    model->tile = number(card, "\"tile\":");
    model->stride = number(card, "\"stride\":");
    model->halo = number(card, "\"halo\":");
    const char *fills[] = {"\"symmetric", "\"reflect", "\"replicate", "\"zeros"};
    for (int i = 0; i < 4; i++)
        if (has(card, "\"fill\":", fills[i])) model->fill = (hge_fill)i;
    ort->takes_floats = has(card, "\"onnx_type\":", "\"float");
    ort->allocator->Free(ort->allocator, card);
    if (!plain) return fail(path, "is not a plain denoiser, the only kind that this program runs");
    return known || fail(path, "its card has a format that this program does not know");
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
    result.pixels = problem ? NULL : (uint8_t *)malloc(noisy.row_bytes * (size_t)noisy.height);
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
    if (argc != 4) {
        fputs("usage: denoise MODEL.onnx NOISY.ppm RESULT.ppm\n", stderr);
        return 2;
    }
    /* Recent releases start their telemetry before DisableTelemetryEvents can be called. */
    setenv("ORT_DISABLE_TELEMETRY", "1", 1);
    runtime ort = {OrtGetApiBase()->GetApi(ORT_API_VERSION), NULL, NULL, NULL, 0, false};
    if (!ort.api) return !fail("ONNX Runtime", "the library is older than its header");
    hge_model model = {0, 0, 0, 0, HGE_SYMMETRIC, false, run_tile, NULL, &ort, 0};
    const bool done = open_model(&ort, argv[1]) && read_card(&ort, argv[1], &model) &&
                      denoise_file(&model, argv[2], argv[3]);
    ort.api->ReleaseSession(ort.session);
    ort.api->ReleaseEnv(ort.environment);
    return done ? 0 : 1;
}
