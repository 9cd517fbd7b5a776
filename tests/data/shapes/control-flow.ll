; Run: control-flow
define i32 @first() {
entry:
  ret i32 1
orphan:
  %self = add i32 %self, 1
  br label %orphan
}
; Then: ret i32 1
; Never: orphan
