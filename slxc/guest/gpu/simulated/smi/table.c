/* The table that nvidia-smi prints without options, and -L. */
#include "smi.h"

#define WIDTH 89

static void rule(char edge, char fill, bool has_columns)
{
	putchar(edge);
	for (int i = 0; i < WIDTH; i++)
		putchar(has_columns && (i == 41 || i == 66) ? '+' : fill);
	printf("%c\n", edge);
}

static void row(const char *content)
{
	printf("|%-*.*s|\n", WIDTH, WIDTH, content);
}

static void cells(const char *first, const char *second, const char *third)
{
	row(text("%-41s|%-24s|%-22s", first, second, third));
}

static void print_gpu(const struct gpu *gpu)
{
	const char *mode = field(gpu, "compute_mode");

	cells(text("%4d  %-30.30s%3s", gpu->index, gpu->name, value_of(gpu, "persistence", 0) ? "On" : "Off"),
	      text("   %s Off", gpu->bus_id), text("%21u", uncorrected_errors(gpu)));
	cells(text(" N/A %4uC %5s %14.0fW / %4.0fW", temperature(gpu), "P0", power_draw(gpu) / 1000., power_limit(gpu) / 1000.),
	      text("%9uMiB / %6uMiB", memory_used(gpu), gpu->memory),
	      text("%8s %12s", gpu->is_divided ? "N/A" : text("%u%%", utilization(gpu)), *mode == 'E' ? "E. Process" : mode));
	cells("", "", text("%21s", gpu->slices ? field(gpu, "mig.mode.current") : "N/A"));
	rule('+', '-', true);
}

static void begin_box(const char *title, const char *heading, const char *more)
{
	putchar('\n');
	rule('+', '-', false);
	row(title);
	row(heading);
	row(more);
	rule('|', '=', false);
}

static void print_instances(void)
{
	begin_box(" MIG devices:", " GPU  GI  CI  MIG |                     Memory-Usage |        Vol|",
		  "      ID  ID  Dev |                                  | SM     Unc|");
	FOR_EACH_CHOSEN(gpu)
		for (unsigned i = 0; i < gpu->instance_count; i++) {
			const struct gpu *instance = gpu->instances[i];

			row(text("%3d %4u %3u %3u  | %16uMiB / %5uMiB   |%3u %6u |", gpu->index, instance->id, 0, i,
				 memory_used(instance), instance->memory, instance->multiprocessors, uncorrected_errors(gpu)));
		}
	rule('+', '-', false);
}

static void print_processes(void)
{
	struct process found[MOST_PROCESSES];
	bool has_any = false;
	char name[128];

	begin_box(" Processes:", "  GPU   GI   CI              PID   Type   Process name                        GPU Memory",
		  "        ID   ID                                                               Usage");
	FOR_EACH_CHOSEN(gpu)
		for (unsigned i = 0, count = processes_on(gpu, found); i < count; i++) {
			name_of_process(found[i].pid, name, sizeof(name));
			row(text("%5d   N/A  N/A %15u      C   %-35.35s %7uMiB", gpu->index, found[i].pid, name, found[i].memory));
			has_any = true;
		}
	if (!has_any)
		row("  No running processes found");
	rule('+', '-', false);
}

void print_table(void)
{
	bool has_mig = false;

	puts(timestamp("%a %b %e %H:%M:%S %Y"));
	rule('+', '-', false);
	row(text(" NVIDIA-SMI %-22s Driver Version: %-14s CUDA Version: %s", driver.version, driver.version, driver.cuda_version));
	rule('|', '-', true);
	cells(" GPU  Name                 Persistence-M", " Bus-Id          Disp.A", " Volatile Uncorr. ECC");
	cells(" Fan  Temp   Perf          Pwr:Usage/Cap", "           Memory-Usage", " GPU-Util  Compute M.");
	cells("", "", "               MIG M.");
	rule('|', '=', true);
	FOR_EACH_CHOSEN(gpu) {
		print_gpu(gpu);
		has_mig |= gpu->is_divided;
	}
	if (has_mig)
		print_instances();
	print_processes();
	puts("These GPUs are simulated by slxc, and run no CUDA.");
}

void list_gpus(void)
{
	FOR_EACH_CHOSEN(gpu) {
		printf("GPU %d: %s (UUID: %s)\n", gpu->index, gpu->name, gpu->uuid);
		for (unsigned i = 0; i < gpu->instance_count; i++)
			printf("  MIG %-11s Device %2u: (UUID: %s)\n", gpu->instances[i]->profile, i, gpu->instances[i]->uuid);
	}
}
