/* topo -m, nvlink -s and mig -lgi. */
#include "smi.h"

void print_topology(void)
{
	FOR_EACH_CHOSEN(gpu)
		printf("\tGPU%d", gpu->index);
	puts("\tCPU Affinity\tNUMA Affinity\tGPU NUMA ID");
	FOR_EACH_CHOSEN(gpu) {
		printf("GPU%d", gpu->index);
		for (unsigned i = 0; i < chosen_count; i++) {
			unsigned links = links_between(gpu, chosen[i]);

			printf("\t%s", chosen[i] == gpu ? " X " : links ? text("NV%u", links) :
				       chosen[i]->socket == gpu->socket ? "NODE" : "SYS");
		}
		printf("\t%u-%u\t%u\t\tN/A\n", gpu->first_cpu, gpu->last_cpu, gpu->socket);
	}
	puts("\nLegend:\n\n"
	     "  X    = Self\n"
	     "  SYS  = By PCIe, and across NUMA nodes\n"
	     "  NODE = By PCIe, within a NUMA node\n"
	     "  NV#  = By # NVLinks");
}

void print_links(void)
{
	FOR_EACH_CHOSEN(gpu) {
		printf("GPU %d: %s (UUID: %s)\n", gpu->index, gpu->name, gpu->uuid);
		for (unsigned link = 0; link < gpu->links; link++) {
			const struct gpu *peer = peer_of(gpu, link);

			printf("\t Link %u: %s\n", link, peer && !has_fault(peer, "lost") ? "25 GB/s" : "<inactive>");
		}
	}
}

void list_gpu_instances(void)
{
	static const char rule[] = "+-------------------------------------------------------+";
	unsigned count = 0;

	FOR_EACH_CHOSEN(gpu)
		count += gpu->instance_count;
	if (!count)
		refuse(NOT_FOUND, "No MIG-enabled devices found.");
	puts(rule);
	puts("| GPU instances:                                        |\n"
	     "| GPU   Name             Profile  Instance   Placement  |\n"
	     "|                          ID       ID       Start:Size |\n"
	     "|=======================================================|");
	FOR_EACH_CHOSEN(gpu)
		for (unsigned i = 0; i < gpu->instance_count; i++) {
			const struct gpu *own = gpu->instances[i];

			printf("| %3d  MIG %-15s %3u %8u %10u:%-5u |\n%s\n", gpu->index, own->profile,
			       own->profile_id, own->id, own->start, own->size, rule);
		}
}
