/* From source to an image that the driver can load. None of this needs a GPU. */
#ifndef HD_CUDA_KERNEL_COMPILE_H
#define HD_CUDA_KERNEL_COMPILE_H

#include "kernel/target.h"

/* Portable kernels are renamed, so that one can be called `norm` or `min` whatever CUDA declares. */
#define HD_CUDA_ENTRY_PREFIX "heddle_kernel_"

/* Writes a portable kernel as CUDA C++, and adds the options that it needs. Its parameters are followed by
 * three for the range and three for the origin, and a __local pointer becomes an offset. */
void hd_cuda_translate(const hd_recipe *recipe, hd_text *source, hd_text *options);

typedef struct hd_nvrtc hd_nvrtc;

/* The newest NVRTC that suits a capability such as 90, and a driver's version such as 12040. It lasts for the
 * process. HEDDLE_UNSUPPORTED if there is none. */
int hd_nvrtc_choose(int capability, int driver, const hd_nvrtc **chosen);
int hd_nvrtc_version(const hd_nvrtc *nvrtc);

/* Each of the options ends with a zero byte. HEDDLE_FAILED with the log. */
int hd_nvrtc_compile(const hd_nvrtc *nvrtc, const char *source, const hd_text *options, int capability,
                     hd_text *image);

#endif
