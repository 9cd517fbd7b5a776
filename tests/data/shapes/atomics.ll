; Run: atomics
define i32 @narrow(ptr %p) {
  %old = atomicrmw add ptr %p, i32 1 acquire
  store atomic i32 %old, ptr %p monotonic, align 4
  fence release
  ret i32 %old
}
; Then: %old = call i32 @llvm.nacl.atomic.rmw.i32(i32 1, ptr %p, i32 1, i32 3)
; Next: call void @llvm.nacl.atomic.store.i32(i32 %old, ptr %p, i32 6)
; Next: call void @llvm.nacl.atomic.fence(i32 4)

; What is wider than the limit is never split.
define i64 @wide(ptr %p) {
  %x = load atomic i64, ptr %p acquire, align 8
  ret i64 %x
}
; Then: call void @__atomic_load(i32 8, ptr %p, ptr %_, i32 5)
