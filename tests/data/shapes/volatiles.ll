; Run: volatiles
; No piece is wider than the alignment, and none is dropped for being unused.
define void @touch(ptr %p) {
  %unused = load volatile i32, ptr %p, align 2
  ret void
}
; Then: %_ = call i16 @llvm.nacl.atomic.load.i16(ptr %p, i32 6)
; Next: %_ = getelementptr i8, ptr %p, i32 2
; Next: %_ = call i16 @llvm.nacl.atomic.load.i16(ptr %_, i32 6)
; Never: volatile
