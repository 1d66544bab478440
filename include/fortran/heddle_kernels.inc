! Part of heddle.f90: portable kernels, as in heddle/kernel.h.

! The kernel `name` is in the text `source`, or else in `file`, and devices compile it. No Fortran compiler
! can, so CPU workers run it only if `cpu` gives them a body. The rest are the fields of C's heddle_kernel.
recursive integer(c_int) function heddle_kernel_create(rt, codelet, name, source, file, cpu, flops, options, launch, &
                                                       group, range) result(status)
    type(c_ptr), intent(in) :: rt
    type(heddle_codelet), intent(out) :: codelet
    character(*), intent(in) :: name
    character(*), intent(in), optional :: source, file, options
    procedure(heddle_body), optional :: cpu
    procedure(heddle_flops_question), optional :: flops
    integer, intent(in), optional :: launch, group(:)
    procedure(heddle_range_question), optional :: range

    type, bind(c) :: c_source
        type(c_ptr) :: file = c_null_ptr, text = c_null_ptr
        integer(c_size_t) :: bytes = 0, line = 0
    end type
    type, bind(c) :: c_kernel
        integer(c_size_t) :: size = 0
        type(c_ptr) :: name = c_null_ptr, source = c_null_ptr, native = c_null_ptr, helpers = c_null_ptr
        type(c_ptr) :: options = c_null_ptr
        integer(c_int64_t) :: launch = 0
        integer(c_size_t) :: group(3) = 0
        type(c_funptr) :: range = c_null_funptr
        type(c_ptr) :: cuda = c_null_ptr, opencl = c_null_ptr
    end type
    interface
        integer(c_int) function c_create(rt, kernel, codelet) bind(c, name='heddle_kernel_create')
            import
            type(c_ptr), value :: rt, kernel
            type(c_ptr), intent(out) :: codelet
        end function
    end interface

    character(kind=c_char), allocatable, target :: c_name(:), c_code(:), c_file(:), c_options(:)
    type(c_source), target :: text
    type(c_kernel), target :: kernel
    type(c_codelet), pointer :: made

    allocate(c_name, source=c_text(name))
    kernel = c_kernel(size=c_sizeof(kernel), name=c_loc(c_name), launch=given(launch))
    if (present(source)) then
        c_code = c_text(source)
        text%text = c_loc(c_code)
    end if
    if (present(file)) then
        c_file = c_text(file)
        text%file = c_loc(c_file)
    end if
    if (present(source) .or. present(file)) kernel%source = c_loc(text)
    if (present(options)) then
        c_options = c_text(options)
        kernel%options = c_loc(c_options)
    end if
    if (present(group)) kernel%group = reshape(group, [3], pad=[0])
    if (present(range)) kernel%range = c_funloc(range)

    status = c_create(rt, c_loc(kernel), codelet%of_kernel)
    if (status /= heddle_ok) return
    call c_f_pointer(codelet%of_kernel, made)
    if (present(cpu)) made%cpu = c_funloc(cpu)
    if (present(flops)) made%flops = c_funloc(flops)
end function

recursive integer(c_int) function heddle_split(rt, codelet, args)
    type(c_ptr), intent(in) :: rt
    type(heddle_codelet), target, intent(in) :: codelet
    type(heddle_arg), target, intent(in) :: args(:)
    interface
        integer(c_int) function c_split(rt, codelet, args, count) bind(c, name='heddle_split')
            import
            type(c_ptr), value :: rt, codelet
            type(heddle_arg), target, intent(in) :: args(*)
            integer(c_size_t), value :: count
        end function
    end interface
    heddle_split = c_split(rt, address_of(codelet), args, size(args, kind=c_size_t))
end function
