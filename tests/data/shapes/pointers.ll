; Run: pointers
define ptr @scaled(i64 %i) {
  %array = alloca [5 x i16]
  %p = getelementptr i16, ptr %array, i64 %i
  ret ptr %p
}
; Then: %array = alloca i8, i32 10, align 2
; Next: %_ = trunc i64 %i to i32
; Next: %_ = shl i32 %_, 1
; Next: %p = getelementptr i8, ptr %array, i32 %_
