#include "import/importer.h"
const struct wsg_importer wsg_chrome_importer = {.name = "chrome"};
