"""Shell commands that show which GPUs a process has."""

LIST_UUIDS = "nvidia-smi --query-gpu=uuid --format=csv,noheader"

# The kernel's own answer, with no nvidia-smi in between. A simulated GPU has no driver behind it,
# so an open that the device cgroup lets through ends in ENXIO.
OPEN_EACH = """
for device in /dev/nvidia0 /dev/nvidia1; do
    case $(cat $device 2>&1) in
        *"No such device or address"*) echo opened ;;
        *"not permitted"*) echo denied ;;
        *"No such file"*) echo absent ;;
        *) echo unexpected ;;
    esac
done
"""

# The status of cuInit, each device's name, memory and UUID, and the status of making a context.
ASK_CUDA = """
import ctypes, uuid
cuda, count = ctypes.CDLL("libcuda.so.1"), ctypes.c_int()
print(cuda.cuInit(0))
cuda.cuDeviceGetCount(ctypes.byref(count))
for device in range(count.value):
    name, id, size = ctypes.create_string_buffer(64), (ctypes.c_char * 16)(), ctypes.c_size_t()
    cuda.cuDeviceGetName(name, 64, device)
    cuda.cuDeviceGetUuid_v2(id, device)
    cuda.cuDeviceTotalMem_v2(ctypes.byref(size), device)
    print(name.value.decode(), size.value >> 20, uuid.UUID(bytes=id.raw), sep=",")
print(cuda.cuDevicePrimaryCtxRetain(ctypes.byref(ctypes.c_void_p()), 0))
"""
