/* -q, as text or as XML. */
#include "smi.h"

static bool is_xml;
static int depth;

static void begin(const char *label, const char *tag)
{
	if (is_xml)
		printf("%.*s<%s>\n", 1 + depth, "\t\t\t\t\t\t", tag);
	else if (label)
		printf("%*s%s\n", 4 * depth, "", label);
	depth += is_xml || label;
}

static void end(const char *label, const char *tag)
{
	depth -= is_xml || label;
	if (is_xml)
		printf("%.*s</%s>\n", 1 + depth, "\t\t\t\t\t\t", tag);
}

#define GROUP(label, tag) for (int once = (begin(label, tag), 1); once; once = (end(label, tag), 0))

static void line(const char *label, const char *tag, const char *value)
{
	if (!strcmp(value, NOT_AVAILABLE))
		value = "N/A";
	if (!is_xml) {
		printf("%*s%-*s: %s\n", 4 * depth, "", 42 - 4 * depth, label, value);
		return;
	}
	printf("%.*s<%s>", 1 + depth, "\t\t\t\t\t\t", tag);
	for (; *value; value++)
		printf(strchr("<>&", *value) ? "&#%d;" : "%c", *value);
	printf("</%s>\n", tag);
}

#define FIELD(label, tag, name) line(label, tag, field(gpu, name))

static void memory_usage(const struct gpu *gpu)
{
	GROUP("FB Memory Usage", "fb_memory_usage") {
		FIELD("Total", "total", "memory.total");
		FIELD("Reserved", "reserved", "memory.reserved");
		FIELD("Used", "used", "memory.used");
		FIELD("Free", "free", "memory.free");
	}
}

static void identity(const struct gpu *gpu)
{
	unsigned number;

	FIELD("Product Name", "product_name", "name");
	line("Product Brand", "product_brand", "NVIDIA");
	line("Product Architecture", "product_architecture", architecture_of(gpu, &number));
	FIELD("Display Mode", "display_mode", "display_mode");
	FIELD("Display Active", "display_active", "display_active");
	FIELD("Persistence Mode", "persistence_mode", "persistence_mode");
	GROUP("MIG Mode", "mig_mode") {
		FIELD("Current", "current_mig", "mig.mode.current");
		FIELD("Pending", "pending_mig", "mig.mode.pending");
	}
	GROUP(NULL, "mig_devices")
		for (unsigned i = 0; i < gpu->instance_count; i++)
			GROUP("MIG Device", "mig_device") {
				line("Index", "index", text("%u", i));
				line("GPU Instance ID", "gpu_instance_id", text("%u", gpu->instances[i]->id));
				line("Compute Instance ID", "compute_instance_id", "0");
				memory_usage(gpu->instances[i]);
			}
	FIELD("Serial Number", "serial", "serial");
	FIELD("GPU UUID", "uuid", "uuid");
	line("Minor Number", "minor_number", text("%u", gpu->minor));
	FIELD("VBIOS Version", "vbios_version", "vbios_version");
	GROUP("GPU Reset Status", "gpu_reset_status")
		FIELD("Reset Required", "reset_required", "reset_status.reset_required");
	FIELD("GPU Recovery Action", "gpu_recovery_action", "gpu_recovery_action");
	GROUP("PCI", "pci") {
		FIELD("Bus", "pci_bus", "pci.bus");
		FIELD("Device", "pci_device", "pci.device");
		FIELD("Domain", "pci_domain", "pci.domain");
		FIELD("Device Id", "pci_device_id", "pci.device_id");
		FIELD("Bus Id", "pci_bus_id", "pci.bus_id");
		GROUP("GPU Link Info", "pci_gpu_link_info") {
			GROUP("PCIe Generation", "pcie_gen") {
				FIELD("Max", "max_link_gen", "pcie.link.gen.max");
				FIELD("Current", "current_link_gen", "pcie.link.gen.current");
			}
			GROUP("Link Width", "link_widths") {
				line("Max", "max_link_width", text("%ux", PCIE_WIDTH));
				line("Current", "current_link_width", text("%ux", PCIE_WIDTH));
			}
		}
	}
	FIELD("Fan Speed", "fan_speed", "fan.speed");
}

static void performance(const struct gpu *gpu)
{
	static const char *const reasons[][2] = {
		{ "Idle", "gpu_idle" }, { "Applications Clocks Setting", "applications_clocks_setting" },
		{ "SW Power Cap", "sw_power_cap" }, { "HW Slowdown", "hw_slowdown" },
		{ "    HW Thermal Slowdown", "hw_thermal_slowdown" },
		{ "    HW Power Brake Slowdown", "hw_power_brake_slowdown" },
		{ "Sync Boost", "sync_boost" }, { "SW Thermal Slowdown", "sw_thermal_slowdown" },
	};

	FIELD("Performance State", "performance_state", "pstate");
	GROUP("Clocks Event Reasons", "clocks_event_reasons")
		for (unsigned i = 0; i < COUNT(reasons); i++)
			FIELD(reasons[i][0], text("clocks_event_reason_%s", reasons[i][1]),
			      text("clocks_event_reasons.%s", reasons[i][1]));
}

static void compute(const struct gpu *gpu)
{
	FIELD("Compute Mode", "compute_mode", "compute_mode");
}

static void load(const struct gpu *gpu)
{
	GROUP("Utilization", "utilization") {
		FIELD("Gpu", "gpu_util", "utilization.gpu");
		FIELD("Memory", "memory_util", "utilization.memory");
		FIELD("Encoder", "encoder_util", "utilization.encoder");
		FIELD("Decoder", "decoder_util", "utilization.decoder");
	}
}

static void ecc(const struct gpu *gpu)
{
	static const char *const periods[][2] = { { "Volatile", "volatile" }, { "Aggregate", "aggregate" } };

	GROUP("ECC Mode", "ecc_mode") {
		FIELD("Current", "current_ecc", "ecc.mode.current");
		FIELD("Pending", "pending_ecc", "ecc.mode.pending");
	}
	GROUP("ECC Errors", "ecc_errors")
		for (unsigned i = 0; i < COUNT(periods); i++)
			GROUP(periods[i][0], periods[i][1]) {
				line("SRAM Correctable", "sram_correctable", "0");
				line("SRAM Uncorrectable", "sram_uncorrectable", "0");
				line("DRAM Correctable", "dram_correctable", "0");
				FIELD("DRAM Uncorrectable", "dram_uncorrectable", "ecc.errors.uncorrected.volatile.dram");
			}
}

static void retired_pages(const struct gpu *gpu)
{
	GROUP("Retired Pages", "retired_pages")
		FIELD("Pending Page Blacklist", "pending_blacklist", "retired_pages.pending");
}

static void remapped_rows(const struct gpu *gpu)
{
	GROUP("Remapped Rows", "remapped_rows") {
		FIELD("Correctable Error", "remapped_row_corr", "remapped_rows.correctable");
		FIELD("Uncorrectable Error", "remapped_row_unc", "remapped_rows.uncorrectable");
		FIELD("Pending", "remapped_row_pending", "remapped_rows.pending");
		FIELD("Remapping Failure Occurred", "remapped_row_failure", "remapped_rows.failure");
	}
}

static void temperatures(const struct gpu *gpu)
{
	GROUP("Temperature", "temperature") {
		line("GPU Current Temp", "gpu_temp", text("%u C", temperature(gpu)));
		line("GPU Shutdown Temp", "gpu_temp_max_threshold", text("%u C", SHUTDOWN_TEMPERATURE));
		line("GPU Slowdown Temp", "gpu_temp_slow_threshold", text("%u C", SLOWDOWN_TEMPERATURE));
		line("GPU Max Operating Temp", "gpu_temp_max_gpu_threshold", text("%u C", MOST_TEMPERATURE));
		line("Memory Current Temp", "memory_temp", text("%u C", temperature(gpu)));
	}
}

static void power(const struct gpu *gpu)
{
	GROUP("GPU Power Readings", "gpu_power_readings") {
		FIELD("Power Draw", "power_draw", "power.draw");
		FIELD("Current Power Limit", "current_power_limit", "power.limit");
		FIELD("Requested Power Limit", "requested_power_limit", "power.limit");
		FIELD("Default Power Limit", "default_power_limit", "power.default_limit");
		FIELD("Min Power Limit", "min_power_limit", "power.min_limit");
		FIELD("Max Power Limit", "max_power_limit", "power.max_limit");
	}
}

static void clocks(const struct gpu *gpu)
{
	static const char *const kinds[][3] = {
		{ "Clocks", "clocks", "current" },
		{ "Applications Clocks", "applications_clocks", "applications" },
		{ "Default Applications Clocks", "default_applications_clocks", "default_applications" },
		{ "Max Clocks", "max_clocks", "max" },
	};

	for (unsigned i = 0; i < COUNT(kinds); i++)
		GROUP(kinds[i][0], kinds[i][1]) {
			FIELD("Graphics", "graphics_clock", text("clocks.%s.graphics", kinds[i][2]));
			if (field(gpu, text("clocks.%s.sm", kinds[i][2])))
				FIELD("SM", "sm_clock", text("clocks.%s.sm", kinds[i][2]));
			FIELD("Memory", "mem_clock", text("clocks.%s.memory", kinds[i][2]));
		}
}

static void processes(const struct gpu *gpu)
{
	struct process found[MOST_PROCESSES];
	unsigned count = processes_on(gpu, found);
	char name[128];

	if (!count && !is_xml) {
		line("Processes", NULL, "None");
		return;
	}
	GROUP("Processes", "processes")
		for (unsigned i = 0; i < count; i++)
			GROUP(NULL, "process_info") {
				line("Process ID", "pid", text("%u", found[i].pid));
				line("    Type", "type", "C");
				name_of_process(found[i].pid, name, sizeof(name));
				line("    Name", "process_name", name);
				line("    Used GPU Memory", "used_memory", text("%u MiB", found[i].memory));
			}
}

/* With the words of -d. */
static const struct { const char *name; void (*print)(const struct gpu *); } sections[] = {
	{ "", identity }, { "PERFORMANCE", performance }, { "MEMORY", memory_usage },
	{ "COMPUTE", compute }, { "UTILIZATION", load }, { "ECC", ecc },
	{ "PAGE_RETIREMENT", retired_pages }, { "ROW_REMAPPER", remapped_rows },
	{ "TEMPERATURE", temperatures }, { "POWER", power }, { "CLOCK", clocks }, { "PIDS", processes },
};

/* A bit for each. */
static unsigned wanted_sections(void)
{
	char *rest = option("display") ? text("%s", option("display")) : NULL, *word;
	unsigned wanted = rest ? 0 : ~0;

	while ((word = strsep(&rest, ","))) {
		unsigned i = COUNT(sections) - 1;

		while (i && strcasecmp(sections[i].name, word))
			i--;
		if (!i)
			refuse(INVALID, "Failed to parse --display/-d flags: slxc does not simulate \"%s\".", word);
		wanted |= 1 << i;
	}
	return wanted;
}

void print_details(void)
{
	unsigned wanted = wanted_sections();

	is_xml = option("xml-format");
	puts(is_xml ? "<?xml version=\"1.0\" ?>\n<!DOCTYPE nvidia_smi_log SYSTEM \"nvsmi_device_v12.dtd\">\n<nvidia_smi_log>" :
		      "\n==============NVSMI LOG==============\n");
	line("Timestamp", "timestamp", timestamp("%a %b %e %H:%M:%S %Y"));
	line("Driver Version", "driver_version", driver.version);
	line("CUDA Version", "cuda_version", driver.cuda_version);
	printf("%s", is_xml ? "" : "\n");
	line("Attached GPUs", "attached_gpus", text("%u", driver.count));
	FOR_EACH_CHOSEN(gpu) {
		printf(is_xml ? "\t<gpu id=\"%s\">\n" : "GPU %s\n", gpu->bus_id);
		depth = 1;
		for (unsigned i = 0; i < COUNT(sections); i++)
			if (wanted & 1 << i)
				sections[i].print(gpu);
		depth = 0;
		puts(is_xml ? "\t</gpu>\n" : "");
	}
	printf("%s", is_xml ? "</nvidia_smi_log>\n" : "");
}
