/* A terminal description for hosts that have none for the terminal, as many containers don't. */
#ifndef WSG_TOP_DESCRIPTION_H
#define WSG_TOP_DESCRIPTION_H

/* Returns `type` if terminfo knows it; else puts a built-in one into the environment and returns its name. */
const char *wsg_description_choose(const char *type);

#endif
