/* The arithmetic in PyTorch's matrix products. */
#ifndef WSG_ANALYSIS_PRODUCTS_H
#define WSG_ANALYSIS_PRODUCTS_H

#include <stdbool.h>

/* Two for each multiply-add of one call, from WSG_WORK_OPERATOR and WSG_WORK_SHAPES. 0 unless it is such a product. */
double wsg_product_flop(const char *op, const char *shapes);

/* Whether a kernel's name is that of a product itself, of which a call has one, and not of a helper. */
bool wsg_is_product_kernel(const char *name);

#endif
