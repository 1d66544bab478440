/* The datum that stands for a handle in Heddle. */
#ifndef HD_SP_DATUM_H
#define HD_SP_DATUM_H

#include "handle.h"

/* Registers it if need be. It needs the lock and a callback's rights. */
heddle_data hd_sp_datum(hd_sp_handle *handle);

/* Likewise. It ends that datum after the tasks so far, and calls `ended`. */
void hd_sp_end_datum(hd_sp_handle *handle, heddle_end_callback ended, void *user);

/* Ends the data that are left, without bringing them home. It blocks. */
void hd_sp_forget_data(void);

#endif
