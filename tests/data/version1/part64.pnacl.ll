; pnacl version 1
; pnacl kind module
; pnacl source-triple "wasm32-unknown-wasi"
; pnacl int-bits 64
; pnacl alias @same_counts external @counts 0
; pnacl alias @also_shifted external @shifted 0
; pnacl native @also_shifted i32 (i32, i32)
; pnacl native @shifted i32 (i32, i32)
; pnacl native @scaled i64 (i64, i32)
; pnacl native @rounded i32 (double)
target datalayout = "e-p:32:32-i64:64-n32"
target triple = "le32-unknown-nacl"

@counts = global [8 x i8] c"\01\00\00\00\02\00\00\00", align 4

define i32 @also_shifted(i32 %t0, i32 %t1) {
entry:
  %t2 = call i32 @shifted(i32 %t0, i32 %t1)
  ret i32 %t2
}

define i32 @shifted(i32 %v0, i32 %v1) {
v2:
  %v3 = shl i32 %v0, %v1
  ret i32 %v3
}

define i64 @scaled(i64 %v0, i32 %v1) {
v2:
  %v3 = zext i32 %v1 to i64
  %v4 = lshr i64 %v0, %v3
  ret i64 %v4
}

define i32 @rounded(double %v0) {
v1:
  %v2 = fptosi double %v0 to i32
  ret i32 %v2
}
