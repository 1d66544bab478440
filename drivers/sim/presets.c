/* The built-in machines. A data sheet gives peak rates, which real kernels fall short of, and no latencies,
 * so those are round guesses. It gives a part's thermal design power, which its cores share here, and no idle
 * power. */
#include <heddle/sim.h>

#define PRESET(name, source, summary, body)                                                    \
    {                                                                                          \
        name, summary, source, "heddle-machine 2\n# " summary "\nsource \"" source "\"\n" body \
    }

// clang-format off
static const heddle_preset presets[] = {
    PRESET("laptop", "data sheet", "4 cores of a Core i7-1165G7",
           "memory host\n"
           "worker cpu count=4 kind=cpu flops=44.8G busy=7W identity=\"Core i7-1165G7\"\n"),
    PRESET("workstation", "data sheet", "16 cores of a Ryzen 9 5950X and a GeForce RTX 4090",
           "memory host\n"
           "memory gpu capacity=24GiB\n"
           "worker cpu count=15 kind=cpu flops=54.4G busy=6.56W identity=\"Ryzen 9 5950X\"\n"
           "worker gpu kind=cuda memory=gpu flops=1.29T busy=450W identity=\"GeForce RTX 4090\"\n"
           "link host gpu bandwidth=31.5GB/s latency=10us\n"),
    PRESET("h100", "measured", "16 Xeon cores and one H100, at their rates in tiled DGEMM",
           "# The watts are not measured: they are those of dgx-h100.\n"
           "memory host\n"
           "memory gpu capacity=73.7GiB\n"
           "worker cpu count=15 kind=cpu flops=28G busy=6.25W identity=\"Xeon, model 143\"\n"
           "worker gpu kind=cuda memory=gpu flops=54T busy=700W identity=\"CUDA NVIDIA H100 80GB HBM3\"\n"
           "link host gpu bandwidth=53GB/s latency=12us\n"),
    PRESET("dgx-a100", "data sheet", "128 cores and eight A100, two to a PCIe switch, all on NVLink",
           "memory host\n"
           "memory gpu count=8 capacity=80GB\n"
           "worker cpu count=120 kind=cpu flops=36G busy=3.52W identity=\"EPYC 7742\"\n"
           "worker gpu count=8 kind=cuda memory=gpu flops=19.5T busy=400W identity=\"A100 SXM\"\n"
           "bus pcie of=gpu count=4 bandwidth=31.5GB/s\n"
           "bus nvlink of=gpu count=8 bandwidth=300GB/s\n"
           "link host gpu via=pcie bandwidth=31.5GB/s latency=10us\n"
           "link gpu gpu via=nvlink bandwidth=300GB/s latency=5us\n"),
    PRESET("dgx-h100", "data sheet", "112 cores and eight H100, all on NVLink",
           "memory host\n"
           "memory gpu count=8 capacity=80GB\n"
           "worker cpu count=104 kind=cpu flops=64G busy=6.25W identity=\"Xeon Platinum 8480C\"\n"
           "worker gpu count=8 kind=cuda memory=gpu flops=67T busy=700W identity=\"H100 SXM\"\n"
           "bus nvlink of=gpu count=8 bandwidth=450GB/s\n"
           "link host gpu bandwidth=63GB/s latency=10us\n"
           "link gpu gpu via=nvlink bandwidth=450GB/s latency=5us\n"),
    PRESET("cluster", "data sheet", "16 nodes, each with 16 cores of an EPYC 7302, on a 100 Gb/s network",
           "memory node count=16\n"
           "worker cpu count=256 kind=cpu memory=node flops=48G busy=9.69W identity=\"EPYC 7302\"\n"
           "bus nic count=16 bandwidth=12.5GB/s\n"
           "link node node via=nic bandwidth=12.5GB/s latency=2us\n"),
};
// clang-format on

const heddle_preset *heddle_preset_at(int index)
{
    return index >= 0 && index < (int)(sizeof presets / sizeof *presets) ? &presets[index] : NULL;
}
