#!/usr/bin/env bash
# Boots a real kernel with cgroup v2 under qemu, and runs the tests of
# internal/testkit/cgroupv2 in it. The arguments go to the test program:
#
#   .ci/cgroup2.sh -test.run Swap
#
# It needs Go and Debian on x86-64, and root the first time, to install qemu. The
# machine is emulated, so the host needs neither KVM nor cgroup v2. It has no network.
set -euo pipefail
cd "$(dirname "$0")/.."

tools=${SCOPE_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/scope-ci}
kernel=$tools/vmlinuz
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/root

install_tools() {
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends qemu-system-x86 busybox-static cpio >/dev/null

  # The kernel is only unpacked, so that the host does not boot it. The cloud
  # flavour has its NVMe driver built in, and so needs no modules.
  local package
  package=$(apt-cache depends linux-image-cloud-amd64 | awk '/Depends: linux-image/ { print $2; exit }')
  (cd "$work" && apt-get download -qq -o APT::Sandbox::User=root "$package")
  mkdir -p "$tools"
  dpkg-deb --fsys-tarfile "$work"/*.deb | tar -xO --wildcards '*/vmlinuz-*' > "$work/vmlinuz"
  mv "$work/vmlinuz" "$kernel"
}

# add_program copies a program into the machine, with any libraries that it needs.
add_program() {
  cp "$1" "$root/bin/"
  local library
  for library in $(ldd "$1" 2>/dev/null | grep -o '/[^ ]*'); do
    cp --parents --dereference "$library" "$root"
  done
}

if ! [ -s "$kernel" ] || ! hash qemu-system-x86_64 busybox cpio 2>/dev/null; then
  install_tools
fi

mkdir -p "$root"/{bin,dev,proc,sys,tmp}
go test -c -ldflags=-s -o "$work/tests" ./internal/testkit/cgroupv2
go build -ldflags=-s -o "$work/scope" ./cmd/scope
add_program "$work/tests"
add_program "$work/scope"
add_program "$(command -v busybox)"

cat > "$root/init" <<INIT
#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t devtmpfs dev /dev
mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t cgroup2 cgroup /sys/fs/cgroup
echo '+cpu +memory' > /sys/fs/cgroup/cgroup.subtree_control
uname -sr
SCOPE_TEST_VM=1 PATH=/bin tests -test.v -test.timeout 5m ${*@Q}
echo "the tests exited with \$?"
poweroff -f
INIT
chmod +x "$root/init"
(cd "$root" && find . | cpio --quiet -o -H newc) > "$work/initrd"

# The tests use this disk for swap, and as a file of weights.
truncate -s 512M "$work/disk"

# With -icount the machine's clock goes by instructions, 2 ns for each. So its
# processor seems equally fast on any host, however busy. Only its disk does not.
# Linux does not boot that way with two cores.
timeout 600 qemu-system-x86_64 -accel tcg -icount shift=1 -m 1024 -smp 1 -nic none -nographic -no-reboot \
  -kernel "$kernel" -initrd "$work/initrd" -append 'console=ttyS0 quiet loglevel=1 panic=-1' \
  -drive "file=$work/disk,format=raw,if=none,id=disk,cache=unsafe" -device nvme,drive=disk,serial=scope \
  < /dev/null | sed -u -E 's/\r|\x1bc|\x1b\[[?0-9]*[a-zA-Z]//g' | tee "$work/log"
grep -qx 'the tests exited with 0' "$work/log"
