/* The simulated nvidia-smi. Its layouts and exit statuses are the real one's, since scripts rely on them. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>
#include <unistd.h>
#include "../driver.h"

enum { INVALID = 2, NOT_PERMITTED = 4, NOT_FOUND = 6, NO_DRIVER = 9, LOST = 15, MISMATCH = 18 };

#define NOT_AVAILABLE "[N/A]"

/* Those that -i names, or else all, but for any that is lost. */
extern struct gpu *chosen[MOST_GPUS];
extern unsigned chosen_count;
#define FOR_EACH_CHOSEN(gpu) \
	for (struct gpu **each = chosen, *gpu; each < chosen + chosen_count && (gpu = *each); each++)

/* If it is lost, this says so. */
bool answers(const struct gpu *gpu);

/* By its long name. It is empty for a flag, and NULL if it was not given. */
const char *option(const char *name);
/* That of an option which must be a whole number above 0. */
long count_in(const char *name, long by_default);
void refuse(int status, const char *format, ...) __attribute__((noreturn, format(printf, 2, 3)));
/* The text stays for some dozens of further calls. */
char *text(const char *format, ...) __attribute__((format(printf, 1, 2)));
char *timestamp(const char *format);

/* One of --query-gpu by its full name, with its unit. NULL if there is no such field. */
const char *field(const struct gpu *gpu, const char *name);
const char *full_name(const char *name);
void print_fields(void);

void list_gpus(void), print_table(void), print_details(void);
void query_gpus(void), query_processes(void);
void monitor_devices(void), monitor_processes(void);
void print_topology(void), print_links(void), list_gpu_instances(void);
void change_setting(const char *name);
