/* Which NVRTC is used where versions 12.4 and 13.4 are both installed. */
#include "suite.h"

#include "cuda/kernel/compile.h"

static const struct {
    int capability, driver, version;
    const char *refusal;
} machines[] = {
    {90, 13000, 13040, NULL},  /* a cubin loads on an earlier minor version */
    {90, 12000, 12040, NULL},  /* but not on an earlier major one */
    {70, 13000, 12040, NULL},  /* a card that 13 has dropped */
    {990, 13000, 12040, NULL}, /* a card newer than both takes PTX, which the driver must know */
    {990, 13040, 13040, NULL}, {90, 10020, 0, "too new"}, {30, 13000, 0, "capability 3.0"},
};

START_TEST(the_newest_that_suits_the_card_and_the_driver_is_chosen)
{
    const hd_nvrtc *nvrtc;
    int status = hd_nvrtc_choose(machines[_i].capability, machines[_i].driver, &nvrtc);
    if (machines[_i].refusal) {
        assert_fails(status, HEDDLE_UNSUPPORTED, machines[_i].refusal);
    } else {
        assert_ok(status);
        ck_assert_int_eq(hd_nvrtc_version(nvrtc), machines[_i].version);
    }
}
END_TEST

DEFINE_SUITE("the choice of NVRTC", TIMES(the_newest_that_suits_the_card_and_the_driver_is_chosen,
                                          sizeof machines / sizeof *machines))
