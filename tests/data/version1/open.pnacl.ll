; pnacl version 1
; pnacl kind program
; pnacl source-triple "wasm32-unknown-wasi"
; pnacl int-bits 32
; pnacl entry @main
; pnacl keep @pnacl.tls
; pnacl native @write i32 (i32, ptr, i32)
; pnacl native @main i32 (i32, ptr)
target datalayout = "e-p:32:32-i64:64-n32"
target triple = "le32-unknown-nacl"

@.str = internal constant [8 x i8] c"stored\0A\00", align 1
@word = internal global i32 ptrtoint ([8 x i8]* @.str to i32), align 4
@started = internal global [4 x i8] zeroinitializer, align 4
@pnacl.destruct.started = internal global [1 x i8] zeroinitializer, align 1
@pnacl.construct.started = internal global [1 x i8] zeroinitializer, align 1
@counts = internal global [8 x i8] c"\01\00\00\00\02\00\00\00", align 4
@pnacl.tls = internal global [4 x i8] c"\05\00\00\00", align 4

declare i32 @llvm.nacl.atomic.load.i32(i32*, i32)
declare void @llvm.nacl.atomic.store.i32(i32, i32*, i32)
declare i32 @write(i32, i32, i32)
declare i8* @llvm.nacl.read.tp()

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

define internal i32 @__main_argc_argv(i32 %v0, i32 %v1) {
v2:
  %pnacl.tp.0.ptr = call i8* @llvm.nacl.read.tp()
  %pnacl.tp.0 = ptrtoint i8* %pnacl.tp.0.ptr to i32
  %t5 = add i32 %pnacl.tp.0, 0
  %t6 = inttoptr i32 %t5 to i32*
  %t7 = ptrtoint [8 x i8]* @counts to i32
  %t9 = ptrtoint [4 x i8]* @started to i32
  %t10 = inttoptr i32 %t9 to i32*
  %t11 = ptrtoint [8 x i8]* @counts to i32
  %t4 = alloca i8, i32 8, align 8
  %t13 = ptrtoint i8* %t4 to i32
  %t14 = bitcast i8* %t4 to i32*
  %v4 = load i32, i32* %t6, align 1
  %v5 = add i32 %v4, %v0
  store i32 %v5, i32* %t6, align 1
  %v6 = call i32 @shifted(i32 %v0, i32 3)
  %v7 = call i32 @shifted(i32 2, i32 %v0)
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

define internal void @pnacl.destruct() {
entry:
  %flag = ptrtoint [1 x i8]* @pnacl.destruct.started to i32
  %flag.ptr = inttoptr i32 %flag to i8*
  %started = load i8, i8* %flag.ptr, align 1
  %first = icmp eq i8 %started, 0
  br i1 %first, label %run, label %done
run:
  store i8 1, i8* %flag.ptr, align 1
  call void @finish()
  br label %done
done:
  ret void
}

define internal void @pnacl.construct() {
entry:
  %flag = ptrtoint [1 x i8]* @pnacl.construct.started to i32
  %flag.ptr = inttoptr i32 %flag to i8*
  %started = load i8, i8* %flag.ptr, align 1
  %first = icmp eq i8 %started, 0
  br i1 %first, label %run, label %done
run:
  store i8 1, i8* %flag.ptr, align 1
  call void @start()
  br label %done
done:
  ret void
}

define i32 @main(i32 %a0, i32 %a1) {
entry:
  call void @pnacl.construct()
  %result = call i32 @__main_argc_argv(i32 %a0, i32 %a1)
  call void @pnacl.destruct()
  ret i32 %result
}

define internal i32 @shifted(i32 %v0, i32 %v1) {
v2:
  %v3 = shl i32 %v0, %v1
  ret i32 %v3
}

define internal void @scaled(i32 %result, i32 %t0, i32 %t1, i32 %v1) {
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

define internal i32 @rounded(double %v0) {
v1:
  %v2 = fptosi double %v0 to i32
  ret i32 %v2
}
