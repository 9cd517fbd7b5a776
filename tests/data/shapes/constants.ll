; Run: constants
@table = global [4 x i32] zeroinitializer
define void @clear() {
  store i32 0, ptr getelementptr (i8, ptr @table, i32 4)
  ret void
}
; Then: %_ = getelementptr i8, ptr @table, i32 4
; Next: store i32 0, ptr %_, align 4
