; Run: structs
define void @direct(ptr %from, ptr %to) {
  %all = load [4096 x i32], ptr %from
  store [4096 x i32] %all, ptr %to
  ret void
}
; Then: call void @llvm.memmove.p0.p0.i32(ptr %to, ptr %from, i32 16384, i1 false)
; Next: ret void

; A write between the two could change the source, so the value waits on the stack.
define void @through_a_slot(ptr %from, ptr %to, ptr %other) {
  %all = load volatile [4096 x i32], ptr %from
  store i8 0, ptr %other
  store [4096 x i32] %all, ptr %to
  ret void
}
; Then: %_ = alloca i8, i32 16384, align 4
; Next: call void @llvm.memcpy.p0.p0.i32(ptr %_, ptr %from, i32 16384, i1 true)
; Next: store i8 0, ptr %other, align 1
; Next: call void @llvm.memmove.p0.p0.i32(ptr %to, ptr %_, i32 16384, i1 false)

define void @clear(ptr %to) {
  store [4096 x i32] zeroinitializer, ptr %to
  ret void
}
; Then: call void @llvm.memset.p0.i32(ptr %to, i8 0, i32 16384, i1 false)
; Never: load
