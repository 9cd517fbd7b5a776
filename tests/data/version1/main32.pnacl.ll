; pnacl version 1
; pnacl kind module
; pnacl source-triple "wasm32-unknown-wasi"
; pnacl int-bits 32
; pnacl native @__main_argc_argv i32 (i32, ptr)
; pnacl native @write i32 (i32, ptr, i32)
; pnacl native @shifted i32 (i32, i32)
; pnacl native @also_shifted i32 (i32, i32)
; pnacl native @scaled i64 (i64, i32)
; pnacl native @rounded i32 (double)
target datalayout = "e-p:32:32-i64:64-n32"
target triple = "le32-unknown-nacl"

@own = thread_local global [4 x i8] c"\05\00\00\00", align 4
@.str = internal constant [8 x i8] c"stored\0A\00", align 1
@word = global i32 ptrtoint ([8 x i8]* @.str to i32), align 4
@started = internal global [4 x i8] zeroinitializer, align 4
@llvm.global_ctors = appending global [1 x { i32, void ()*, i8* }] [{ i32, void ()*, i8* } { i32 65535, void ()* @start, i8* null }]
@llvm.global_dtors = appending global [1 x { i32, void ()*, i8* }] [{ i32, void ()*, i8* } { i32 65535, void ()* @finish, i8* null }]
@counts = external global [8 x i8], align 4
@same_counts = external global [8 x i8], align 4

declare i32 @llvm.nacl.atomic.load.i32(i32*, i32)
declare void @llvm.nacl.atomic.store.i32(i32, i32*, i32)
declare i32 @write(i32, i32, i32)
declare i32 @shifted(i32, i32)
declare i32 @also_shifted(i32, i32)
declare void @scaled(i32, i32, i32, i32)
declare i32 @rounded(double)

define internal void @start() {
v0:
  %t0 = ptrtoint [4 x i8]* @started to i32
  %t1 = inttoptr i32 %t0 to i32*
  call void @llvm.nacl.atomic.store.i32(i32 7, i32* %t1, i32 6)
  ret void
}

define internal void @finish() {
v0:
  %t1 = ptrtoint i32* @word to i32
  %t2 = inttoptr i32 %t1 to i32*
  %t0 = call i32 @llvm.nacl.atomic.load.i32(i32* %t2, i32 6)
  %v2 = call i32 @write(i32 1, i32 %t0, i32 7)
  ret void
}

define i32 @__main_argc_argv(i32 %v0, i32 %v1) {
v2:
  %t5 = ptrtoint [4 x i8]* @own to i32
  %t6 = inttoptr i32 %t5 to i32*
  %t7 = ptrtoint [8 x i8]* @counts to i32
  %t9 = ptrtoint [4 x i8]* @started to i32
  %t10 = inttoptr i32 %t9 to i32*
  %t11 = ptrtoint [8 x i8]* @same_counts to i32
  %t4 = alloca i8, i32 8, align 8
  %t13 = ptrtoint i8* %t4 to i32
  %t14 = bitcast i8* %t4 to i32*
  %v4 = load i32, i32* %t6, align 1
  %v5 = add i32 %v4, %v0
  store i32 %v5, i32* %t6, align 1
  %v6 = call i32 @shifted(i32 %v0, i32 3)
  %v7 = call i32 @also_shifted(i32 2, i32 %v0)
  %v8 = add i32 %v7, %v6
  %t0 = add i32 %t7, 4
  %t8 = inttoptr i32 %t0 to i32*
  store i32 %v8, i32* %t8, align 1
  %t1 = call i32 @llvm.nacl.atomic.load.i32(i32* %t10, i32 6)
  %v10 = load i32, i32* %t6, align 1
  %v11 = add i32 %v10, %t1
  %t2 = add i32 %t11, 4
  %t12 = inttoptr i32 %t2 to i32*
  %v12 = load i32, i32* %t12, align 1
  %v13 = add i32 %v11, %v12
  %v14 = add i32 %v0, 39
  call void @scaled(i32 %t13, i32 0, i32 768, i32 %v14)
  %t3 = load i32, i32* %t14, align 1
  %v16 = sitofp i32 %v0 to double
  %v17 = fmul double %v16, 1.450000e+01
  %v18 = call i32 @rounded(double %v17)
  %v20 = add i32 %v13, %t3
  %v21 = add i32 %v20, %v18
  ret i32 %v21
}
