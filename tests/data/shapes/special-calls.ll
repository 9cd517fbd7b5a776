; Run: special-calls
define i32 @callee(i32 %x, i32 %y) {
  ret i32 %y
}
define i32 @caller() {
  call void asm sideeffect "", "~{memory}"()
  %r = call i32 @callee(i32 7)
  ret i32 %r
}
; Then: %r = call i32 @callee(i32 7, i32 0)
; Never: asm
