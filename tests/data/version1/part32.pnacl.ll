; pnacl version 1
; pnacl kind module
; pnacl source-triple "wasm32-unknown-wasi"
; pnacl int-bits 32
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

define void @scaled(i32 %result, i32 %t0, i32 %t1, i32 %v1) {
v2:
  %t14 = inttoptr i32 %result to i32*
  %t2 = and i32 %v1, 31
  %t3 = xor i32 %t2, 31
  %t4 = lshr i32 %t0, %t2
  %t5 = shl i32 %t1, 1
  %t6 = shl i32 %t5, %t3
  %t7 = or i32 %t4, %t6
  %t8 = lshr i32 %t1, %t2
  %t9 = and i32 %v1, 32
  %t10 = icmp ne i32 %t9, 0
  %t11 = select i1 %t10, i32 %t8, i32 %t7
  %t12 = select i1 %t10, i32 0, i32 %t8
  store i32 %t11, i32* %t14, align 1
  %t13 = add i32 %result, 4
  %t15 = inttoptr i32 %t13 to i32*
  store i32 %t12, i32* %t15, align 1
  ret void
}

define i32 @rounded(double %v0) {
v1:
  %v2 = fptosi double %v0 to i32
  ret i32 %v2
}
