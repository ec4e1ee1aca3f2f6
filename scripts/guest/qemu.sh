# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2154,SC2054
# The part of scripts/vm that starts QEMU and carries the guest's input and output.

# port NAME BACKEND
port() {
	qemu+=(-chardev "$2,id=$1,path=$work/$1" -device "virtserialport,chardev=$1,name=$1")
}

# share TAG PATH [OPTION]
share() {
	qemu+=(-virtfs "local,mount_tag=$1,path=${2//,/,,},security_model=none,multidevs=remap${3:+,$3}")
}

# A port cannot signal end of file, so input goes in frames: a length, then that many bytes.
send_input() {
	local size=1
	while ((size)); do
		dd bs=64k count=1 status=none >"$work/frame" 2>/dev/null <&0 &
		trap 'kill $! 2>/dev/null; exit' TERM
		wait $! || true
		size=$(stat -c %s "$work/frame")
		echo "$size"
		cat "$work/frame"
	done
}

# The pipe is held open, so input waits there for the guest that gets as far as reading it.
start_input() {
	mkfifo "$work/stdin"
	[[ ! -t 0 ]] || exec </dev/null
	exec 6<>"$work/stdin"
	send_input <&0 >&6 2>/dev/null &
	children+=($!)
}

# The kernel's log keeps its order, and init writes to it just before it loads the module.
crashed_while_booting() {
	grep -qa 'Kernel panic' "$work/console" && ! grep -qa 'init: booted' "$work/console"
}

# follow PID FILE: copies FILE until the guest ends, and ends the guest if nobody listens.
follow() {
	tail -c +1 -f -s 0.1 --pid "$1" "$2" || kill "$1" 2>/dev/null
}

choose_machine() {
	local newer
	if [[ $(<"$dir/arch") == arm64 ]]; then
		"$top/scripts/need" qemu-system-arm
		qemu=(qemu-system-aarch64 -machine virt -cpu cortex-a57)
		boot+=' console=ttyAMA0'
	else
		qemu=(qemu-system-x86_64 -machine q35) # Under KASAN, the default one's ACPI takes minutes.
		boot+=' console=ttyS0 tsc=reliable no_timer_check'
	fi
	if [[ $icount ]]; then
		qemu+=(-accel tcg -icount shift=0,sleep=off -rtc clock=vm)
	# /dev/kvm can exist and not work, where the CPU lacks these flags.
	elif [[ ${qemu[0]} == *"$(uname -m)" && -w /dev/kvm ]] && grep -qwE 'vmx|svm' /proc/cpuinfo; then
		qemu+=(-accel kvm -cpu host)
	else
		newer=$("$top/scripts/qemu")
		[[ -z $newer ]] || qemu=("$newer/usr/bin/${qemu[0]}" "${qemu[@]:1}"
			-L "$newer/usr/share/qemu" -L "$newer/usr/share/seabios")
		qemu+=(-accel tcg,thread=multi)
		# For where no newer QEMU is to be had: a kernel patches itself most while it boots.
		boot+=' maxcpus=1 noreplace-smp'
	fi
}

run_qemu() {
	local qemu guest copiers=() image=$dir/vmlinuz
	local boot='quiet cryptomgr.notests panic=-1 panic_on_warn=1 oops=panic softlockup_panic=1'
	choose_machine
	# Booted that way, it does not resume from suspend, which only a bare guest can try.
	[[ $bare || ! -e $dir/vmlinux ]] || image=$dir/vmlinux
	qemu+=(-nodefaults -display none -no-reboot -smp "${cpus:-2}" -m "$memory"
		-kernel "$image" -initrd "$work/initramfs" -append "$boot $boot_args"
		-serial "file:$work/console" -device virtio-serial-pci)
	[[ $bare ]] || share host / readonly=on
	[[ -z $writable ]] || share writable "$writable"
	[[ -z $disk ]] || qemu+=(-drive "file=${disk//,/,,},format=raw,if=virtio")
	port status file
	if [[ $terminal ]]; then
		qemu+=(-chardev stdio,id=terminal,signal=off -device virtconsole,chardev=terminal)
		timeout --foreground "$timeout" "${qemu[@]}" || true
		return
	fi
	# Output goes through files: QEMU would power off with a slow reader's share still unsent.
	touch "$work"/{stdout,stderr}
	port stdin pipe
	port stdout file
	port stderr file
	timeout --foreground -k 5 "${timeout:-1800}" "${qemu[@]}" </dev/null &
	guest=$!
	children+=("$guest")
	follow "$guest" "$work/stderr" >&2 &
	copiers+=($!)
	follow "$guest" "$work/stdout" &
	copiers+=($!)
	wait "$guest" "${copiers[@]}" || true
}
