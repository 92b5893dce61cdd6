; Catches names that assembly text must quote or replace, and offsets into strings that the linker merges.
@"two words" = global i32 1
@"1st" = internal global i32 20
@"$dollar" = global i32 300
@"semi;colon#hash" = private global i32 4000
@"caf\C3\A9" = global ptr @"two words"
@0 = private unnamed_addr constant [7 x i8] c"%d %s\0A\00"
@long = private unnamed_addr constant [12 x i8] c"merged tail\00"
@short = private unnamed_addr constant [5 x i8] c"tail\00"
@inside = global ptr getelementptr (i8, ptr @long, i64 3)

declare i32 @printf(ptr, ...)

define i32 @"a+b"(i32 %a, i32 %b) noinline {
  %sum = add i32 %a, %b
  ret i32 %sum
}

define i32 @main() {
  %pointer = load volatile ptr, ptr @"caf\C3\A9"
  %a = load volatile i32, ptr %pointer
  %b = load volatile i32, ptr @"1st"
  %c = load volatile i32, ptr @"$dollar"
  %d = load volatile i32, ptr @"semi;colon#hash"
  %ab = call i32 @"a+b"(i32 %a, i32 %b)
  %cd = call i32 @"a+b"(i32 %c, i32 %d)
  %inside = load volatile ptr, ptr @inside
  call i32 (ptr, ...) @printf(ptr @0, i32 %ab, ptr @short)
  call i32 (ptr, ...) @printf(ptr @0, i32 %cd, ptr %inside)
  call i32 (ptr, ...) @printf(ptr @0, i32 0, ptr getelementptr (i8, ptr @long, i64 9))
  ret i32 0
}
