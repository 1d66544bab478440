/* Starting, for libheddle-starpumpi too. */
#ifndef HD_SP_START_H
#define HD_SP_START_H

#include "layer.h"

/* As starpu_init(), for process `share` of `shares` that divide the cores. */
int hd_sp_start(struct starpu_conf *conf, int share, int shares);

#endif
