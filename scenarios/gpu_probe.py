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
