/* A libFuzzer target for the reader of kernels' text, both rewriters, and the reader of tuned groups. */
#include "cuda/kernel/compile.h"
#include "kernel/source.h"
#include "kernel/tune.h"
#include "opencl/kernel/program.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    hd_recipe recipe = {.spec = {.group = {1, 1, 1}}};
    hd_text input = {0}, code = {0}, options = {0};
    hd_text_add(&input, data, size);
    if (size && data[0] == '-')
        hd_source_define(&recipe.outline.text, input.bytes);
    if (hd_source_add(&recipe.outline.text, &(heddle_source){.text = input.bytes}, false) == 0 &&
        hd_outline_read(&recipe.outline, "f") == 0 && recipe.outline.kernel->body) {
        hd_match_parameters(&recipe.outline, "(int a)");
        hd_cuda_translate(&recipe, &code, &options);
        hd_opencl_translate(&recipe.outline, &recipe.spec, &code);
    }
    hd_tuner tuner = {.max_items = 1024, .max_shape = {1024, 1024, 64}};
    hd_tuner_load(&tuner, input.bytes);
    hd_tuner_save(&tuner, &code);
    hd_outline_free(&recipe.outline);
    hd_text_free(&input);
    hd_text_free(&code);
    hd_text_free(&options);
    return 0;
}
