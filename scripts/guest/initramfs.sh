# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2154
# The part of scripts/vm that packs what the guest boots from.

# For busybox's sh, which lacks bash's $'...'.
quote() {
	local word
	for word; do
		printf "'%s' " "${word//\'/\'\\\'\'}"
	done
}

copy_drivers() {
	local drivers=(virtio_pci virtio_console) release path
	[[ -d $dir/root/lib/modules ]] || return 0
	[[ $bare ]] || drivers+=(9pnet_virtio 9p overlay)
	[[ -z $disk ]] || drivers+=(virtio_blk crc32c_generic
		"$(PATH=$PATH:/sbin blkid -p -o value -s TYPE "$disk" || echo ext4)")
	release=$(ls "$dir/root/lib/modules")
	PATH=$PATH:/sbin modprobe -d "$dir/root" -S "$release" -C /dev/null --show-depends \
		-a "${drivers[@]}" | awk '$1 == "insmod" && !seen[$2]++ { print $2 }' |
		while read -r path; do
			xz -dcf "$path" >"$root/drivers/$(basename "$path" .xz)"
			basename "$path" .xz >>"$root/drivers/order"
		done
}

make_initramfs() {
	local root=$work/root environment
	mkdir -p "$root"/{bin,drivers,run}
	touch "$root/drivers/order"
	copy_drivers
	cp "$(find "$dir/root/bin" "$dir/root/usr/bin" -name busybox 2>/dev/null)" "$root/bin"
	cp "$top/scripts/guest/init" "$root"
	cp "$module"/*.ko "$root/run"
	if [[ $bare ]]; then
		cp "$1" "$root/bin"
		set -- "/bin/${1##*/}" "${@:2}"
	fi
	[[ -z $writable ]] || writable=$(realpath "$writable")
	mapfile -t environment < <(env | grep -E '^(TWHEEL_[A-Z_]*|TERM|LANG)=' || true)
	environment+=("PATH=$top/build/bin:/usr/sbin:/usr/bin:/sbin:/bin:$PATH" HOME=/tmp
		TWHEEL_BACKEND=kernel "TWHEEL_GUEST=$kernel" ${icount:+TWHEEL_ICOUNT=1})
	cat >"$root/settings" <<-END
		bare=$bare terminal=$terminal
		module_args=$(quote "$module_args")
		writable=$(quote "$writable")
		directory=$(quote "$PWD")
		set -- $(quote "${environment[@]}" "$@")
	END
	(cd "$root" && find . | cpio --quiet -o -H newc -R 0:0) >"$work/initramfs"
}
