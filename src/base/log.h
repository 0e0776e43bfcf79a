/* Messages for the user, on stderr. */
#ifndef WSG_BASE_LOG_H
#define WSG_BASE_LOG_H

enum wsg_level { WSG_INFO, WSG_WARNING, WSG_ERROR };

/* Prints "warpsight: ..." as one line in one write, made safe for a terminal. Keeps errno and takes no lock. */
__attribute__((format(printf, 2, 3))) void wsg_log(enum wsg_level level, const char *format, ...);

/* Sends later messages to a function, as they are; NULL restores stderr. */
void wsg_log_divert(void (*take)(int level, const char *message));

const char *wsg_level_name(enum wsg_level level);

#endif
