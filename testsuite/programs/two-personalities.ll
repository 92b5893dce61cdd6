; A module may mix languages, each with its own routine for reading exception tables.

@_ZTIi = external constant ptr

define void @thrower() personality ptr @__gcc_personality_v0 {
  %exception = call ptr @__cxa_allocate_exception(i64 4)
  invoke void @__cxa_throw(ptr %exception, ptr @_ZTIi, ptr null) to label %never unwind label %cleanup
never:
  unreachable
cleanup:
  %pad = landingpad { ptr, i32 } cleanup
  call i32 @puts(ptr @cleaned)
  resume { ptr, i32 } %pad
}

define i32 @main() personality ptr @__gxx_personality_v0 {
  invoke void @thrower() to label %missed unwind label %handler
missed:
  ret i32 1
handler:
  %pad = landingpad { ptr, i32 } catch ptr @_ZTIi
  call i32 @puts(ptr @caught)
  ret i32 0
}

@cleaned = private constant [8 x i8] c"cleaned\00"
@caught = private constant [7 x i8] c"caught\00"

declare i32 @__gcc_personality_v0(...)
declare i32 @__gxx_personality_v0(...)
declare ptr @__cxa_allocate_exception(i64)
declare void @__cxa_throw(ptr, ptr, ptr)
declare i32 @puts(ptr)
