package memory

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

func adviseHugePages(region []byte) {
	skip := -uintptr(unsafe.Pointer(&region[0])) % uintptr(os.Getpagesize())
	_ = unix.Madvise(region[skip:], unix.MADV_HUGEPAGE) // only a hint
}
