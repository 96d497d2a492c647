"""A container's limits, from files laid out as Linux shows them."""

from math import inf

import pytest

from statpredict.core.capacity import available_memory, core_quota

MIB = 2**20
VERSION_2 = {
    "proc/self/cgroup": "0::/pod/app\n",
    "sys/fs/cgroup/pod/memory.max": f"{300 * MIB}\n",
    "sys/fs/cgroup/pod/cpu.max": "max 100000\n",
    "sys/fs/cgroup/pod/app/memory.max": "max\n",
    "sys/fs/cgroup/pod/app/cpu.max": "150000 100000\n",
}
# Docker mounts the container's own group as the top one.
VERSION_1 = {
    "proc/self/cgroup": "4:memory:/docker/1\n3:cpu,cpuacct:/docker/1\n",
    "sys/fs/cgroup/memory/memory.limit_in_bytes": f"{300 * MIB}\n",
    "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": "150000\n",
    "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": "100000\n",
}


@pytest.mark.parametrize("files", [VERSION_1, VERSION_2])
def test_the_tightest_limit_of_a_group_or_its_parents_holds(tmp_path, files):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert (available_memory(tmp_path), core_quota(tmp_path)) == (300 * MIB, 2)


def test_without_control_groups_the_machine_is_the_limit(tmp_path):
    assert available_memory(tmp_path) > 300 * MIB
    assert core_quota(tmp_path) == inf
