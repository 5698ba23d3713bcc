/* PCI, CPUs, NVLink and MIG. */
#include "common.h"

/* Before version 3, the structure ends where the long id begins. */
static void describe_pci(const struct gpu *gpu, nvmlPciInfo_t *pci, bool has_long_id)
{
	nvmlPciInfo_t whole = { .bus = gpu->bus, .pciDeviceId = gpu->pci_id << 16 | 0x10DE };

	strcpy(whole.busIdLegacy, gpu->bus_id + 4);
	strcpy(whole.busId, gpu->bus_id);
	memcpy(pci, &whole, has_long_id ? sizeof(whole) : offsetof(nvmlPciInfo_t, busId));
}

static int give_pci(struct gpu *gpu, nvmlPciInfo_t *pci, bool has_long_id)
{
	BEGIN_ON(gpu, pci);
	describe_pci(gpu, pci, has_long_id);
	return NVML_SUCCESS;
}

int nvmlDeviceGetPciInfo_v3(struct gpu *gpu, nvmlPciInfo_t *pci)
{
	return give_pci(gpu, pci, true);
}

int nvmlDeviceGetPciInfo_v2(struct gpu *gpu, nvmlPciInfo_t *pci)
{
	return give_pci(gpu, pci, false);
}
ALSO(nvmlDeviceGetPciInfo, nvmlDeviceGetPciInfo_v2);

OF_WHOLE_GPU(nvmlDeviceGetMaxPcieLinkGeneration, PCIE_GENERATION)
OF_WHOLE_GPU(nvmlDeviceGetMaxPcieLinkWidth, PCIE_WIDTH)
OF_WHOLE_GPU(nvmlDeviceGetPcieReplayCounter, 0)
OF_WHOLE_GPU(nvmlDeviceGetNumaNodeId, gpu->socket)
ALSO(nvmlDeviceGetCurrPcieLinkGeneration, nvmlDeviceGetMaxPcieLinkGeneration);
ALSO(nvmlDeviceGetCurrPcieLinkWidth, nvmlDeviceGetMaxPcieLinkWidth);

int nvmlDeviceGetPcieThroughput(struct gpu *gpu, unsigned direction, unsigned *rate)
{
	BEGIN_ON(gpu, rate);
	*rate = 0;
	return NVML_SUCCESS;
}

static int give_range(unsigned first, unsigned last, unsigned size, unsigned long *mask)
{
	const unsigned bits = 8 * sizeof(*mask);

	memset(mask, 0, size * sizeof(*mask));
	for (unsigned bit = first; bit <= last && bit / bits < size; bit++)
		mask[bit / bits] |= 1UL << bit % bits;
	return NVML_SUCCESS;
}

int nvmlDeviceGetCpuAffinity(struct gpu *gpu, unsigned size, unsigned long *mask)
{
	BEGIN_ON(gpu, size && mask);
	return give_range(gpu->first_cpu, gpu->last_cpu, size, mask);
}

int nvmlDeviceGetCpuAffinityWithinScope(struct gpu *gpu, unsigned size, unsigned long *mask, unsigned scope)
{
	return nvmlDeviceGetCpuAffinity(gpu, size, mask);
}

int nvmlDeviceGetMemoryAffinity(struct gpu *gpu, unsigned size, unsigned long *mask, unsigned scope)
{
	BEGIN_ON(gpu, size && mask);
	return give_range(gpu->socket, gpu->socket, size, mask);
}

int nvmlDeviceGetTopologyCommonAncestor(struct gpu *gpu, struct gpu *other, unsigned *level)
{
	BEGIN_ON(gpu, is_known(other) && level);
	*level = gpu->socket == other->socket ? NVML_TOPOLOGY_NODE : NVML_TOPOLOGY_SYSTEM;
	return NVML_SUCCESS;
}

#define BEGIN_ON_LINK(gpu, link, answer)                       \
	BEGIN_ON(gpu, answer && link < NVML_NVLINK_MAX_LINKS); \
	SUPPORTED(link < gpu->links)

int nvmlDeviceGetNvLinkState(struct gpu *gpu, unsigned link, unsigned *is_active)
{
	BEGIN_ON_LINK(gpu, link, is_active);
	*is_active = peer_of(gpu, link) && !has_fault(peer_of(gpu, link), "lost");
	return NVML_SUCCESS;
}

int nvmlDeviceGetNvLinkVersion(struct gpu *gpu, unsigned link, unsigned *version)
{
	BEGIN_ON_LINK(gpu, link, version);
	/* NVML's numbers for NVLink 2, 3, 4 and 5. */
	*version = (unsigned[]){ 2, 4, 6, 7 }[gpu->major_capability - 7];
	return NVML_SUCCESS;
}

int nvmlDeviceGetNvLinkErrorCounter(struct gpu *gpu, unsigned link, unsigned counter, wide *count)
{
	BEGIN_ON_LINK(gpu, link, count);
	*count = 0;
	return NVML_SUCCESS;
}

static int give_remote_pci(struct gpu *gpu, unsigned link, nvmlPciInfo_t *pci, bool has_long_id)
{
	BEGIN_ON_LINK(gpu, link, pci);
	SUPPORTED(peer_of(gpu, link));
	describe_pci(peer_of(gpu, link), pci, has_long_id);
	return NVML_SUCCESS;
}

int nvmlDeviceGetNvLinkRemotePciInfo_v2(struct gpu *gpu, unsigned link, nvmlPciInfo_t *pci)
{
	return give_remote_pci(gpu, link, pci, true);
}

int nvmlDeviceGetNvLinkRemotePciInfo(struct gpu *gpu, unsigned link, nvmlPciInfo_t *pci)
{
	return give_remote_pci(gpu, link, pci, false);
}

int nvmlDeviceGetMigMode(struct gpu *gpu, unsigned *current, unsigned *pending)
{
	BEGIN_ON(gpu, current && pending && !gpu->parent);
	SUPPORTED(gpu->slices);
	*current = *pending = gpu->is_divided;
	return NVML_SUCCESS;
}

int nvmlDeviceGetMigDeviceHandleByIndex(struct gpu *gpu, unsigned index, struct gpu **handle)
{
	BEGIN_ON(gpu, handle && !gpu->parent);
	SUPPORTED(gpu->slices);
	REQUIRE(index < gpu->instance_count, NVML_ERROR_NOT_FOUND);
	*handle = gpu->instances[index];
	return NVML_SUCCESS;
}

OF_WHOLE_GPU(nvmlDeviceGetMaxMigDeviceCount, gpu->slices)
GIVES(nvmlDeviceIsMigDeviceHandle, unsigned, true, gpu->parent != NULL)
GIVES(nvmlDeviceGetDeviceHandleFromMigDeviceHandle, struct gpu *, gpu->parent, gpu->parent)
GIVES(nvmlDeviceGetGpuInstanceId, unsigned, gpu->parent, gpu->id)
GIVES(nvmlDeviceGetComputeInstanceId, unsigned, gpu->parent, 0)
GIVES(nvmlDeviceGetAttributes_v2, nvmlDeviceAttributes_t, gpu->parent, ((nvmlDeviceAttributes_t){
	.multiprocessorCount = gpu->multiprocessors, .sharedCopyEngineCount = gpu->slices,
	.gpuInstanceSliceCount = gpu->slices, .computeInstanceSliceCount = gpu->slices,
	.memorySizeMB = gpu->memory,
}))
