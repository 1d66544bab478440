/* A libnvrtc that only tells its version, MAJOR.4, and the capabilities that it knows. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

static const int known[] = {MAJOR < 13 ? 70 : 75, 90};

int nvrtcVersion(int *major, int *minor)
{
    *major = MAJOR;
    *minor = 4;
    return 0;
}

int nvrtcGetNumSupportedArchs(int *count)
{
    *count = 2;
    return 0;
}

int nvrtcGetSupportedArchs(int *capabilities)
{
    capabilities[0] = known[0];
    capabilities[1] = known[1];
    return 0;
}

/* The rest only have to exist. */
const char nvrtcCreateProgram, nvrtcCompileProgram, nvrtcDestroyProgram, nvrtcGetProgramLogSize,
    nvrtcGetProgramLog, nvrtcGetCUBINSize, nvrtcGetCUBIN, nvrtcGetPTXSize, nvrtcGetPTX;
