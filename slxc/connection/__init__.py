"""What slxc's own packages use to reach nodes. Users hold the handles of slxc.cluster."""
