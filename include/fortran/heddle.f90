! Heddle for Fortran 2018. Compile this file with the program, and link libheddle.
!
! Names and contracts are those of heddle.h, and arguments, tiles and workers count from 0 as they do there.
! A runtime or a call is a type(c_ptr). Only what differs from C is described here.
!
! A dummy argument whose type may hold an address is a `target`. gfortran otherwise assumes that the callee keeps no
! such address, and optimises away what tasks write there. Every procedure is `recursive`, since threads share it.
module heddle
    use, intrinsic :: iso_c_binding
    implicit none

    enum, bind(c)
        enumerator :: heddle_ok, heddle_bad_option, heddle_bad_argument, heddle_bad_handle, heddle_bad_context, &
            heddle_no_memory, heddle_no_worker, heddle_no_value, heddle_unsupported, heddle_failed, &
            heddle_skipped, heddle_cancelled, heddle_policy_fault, heddle_device_fault, heddle_io_error, &
            heddle_timed_out, heddle_window_full
        enumerator :: heddle_cpu = 0, heddle_cuda, heddle_opencl
        enumerator :: heddle_host = 0, heddle_all = -1
        enumerator :: heddle_max_dims = 8, heddle_resizable = 1
        enumerator :: heddle_restart = 0, heddle_accumulate
        enumerator :: heddle_blocking = 1, heddle_speculative = 2, heddle_capturable = 4, heddle_prompt = 8
        enumerator :: heddle_by_identity = 16
        enumerator :: heddle_range = 0, heddle_single, heddle_groups
        enumerator :: heddle_tasks_submitted = 0, heddle_tasks_ended, heddle_tasks_run, heddle_launches, &
            heddle_bytes_received, heddle_copies_received, heddle_evictions, heddle_allocations, heddle_bytes_held, &
            heddle_bytes_used
    end enum

    type, bind(c) :: heddle_data
        integer(c_int32_t) :: runtime = 0, slot = 0
        integer(c_int64_t) :: serial = 0
    end type

    type, bind(c) :: heddle_task
        integer(c_int32_t) :: runtime = 0, slot = 0
        integer(c_int64_t) :: serial = 0
    end type

    type, bind(c) :: heddle_view
        type(c_ptr) :: ptr = c_null_ptr, buffer = c_null_ptr
        integer(c_size_t) :: offset = 0, element_size = 0, rows = 0, cols = 0, layers = 0, ld = 0, plane = 0
        integer(c_size_t) :: first_row = 0, first_col = 0, first_layer = 0, reserved(4) = 0
    end type

    type, bind(c) :: heddle_tensor
        type(c_ptr) :: ptr = c_null_ptr, buffer = c_null_ptr
        integer(c_size_t) :: offset = 0, element_size = 0
        integer(c_int32_t) :: dims = 0, flags = 0
        integer(c_size_t) :: extent(heddle_max_dims) = 0
        integer(c_intptr_t) :: stride(heddle_max_dims) = 0
        integer(c_size_t) :: first(heddle_max_dims) = 0
    end type

    type, bind(c) :: heddle_site
        type(c_ptr) :: runtime
        integer(c_int) :: memory, worker, kind
        type(c_ptr) :: queue
    end type

    type, private :: section
        logical :: fits
        type(c_ptr) :: lowest
        integer(c_intptr_t) :: padded(3), from(3), to(3), by(3)
    end type

    ! An empty array may have no address, and its pointer needs one to be associated.
    complex(c_double_complex), target, private :: no_elements

    type, bind(c) :: heddle_arg
        integer(c_int32_t) :: tag = 0, reserved = 0
        integer(c_int64_t) :: words(2) = 0
    end type

    type, bind(c), private :: c_codelet
        integer(c_size_t) :: size = 0
        type(c_ptr) :: name = c_null_ptr
        type(c_funptr) :: cpu = c_null_funptr, cuda = c_null_funptr, opencl = c_null_funptr
        type(c_funptr) :: batches(2) = c_null_funptr
        type(c_funptr) :: flops = c_null_funptr, seconds = c_null_funptr, accepts = c_null_funptr
        type(c_ptr) :: alternative = c_null_ptr, user = c_null_ptr
        integer(c_int64_t) :: flags = 0
    end type

    type, bind(c), private :: c_setup
        integer(c_size_t) :: size = 0
        type(c_ptr) :: options = c_null_ptr, overrides = c_null_ptr, policy = c_null_ptr
        type(c_funptr) :: score = c_null_funptr, warn = c_null_funptr
        type(c_ptr) :: user = c_null_ptr
        integer(c_int) :: shares(4) = 0
        type(c_funptr) :: worker_start = c_null_funptr, worker_stop = c_null_funptr
    end type

    type, bind(c), private :: c_layout
        integer(c_size_t) :: size = 0
        type(c_ptr) :: name = c_null_ptr
        type(c_funptr) :: packed_size = c_null_funptr, pack = c_null_funptr, unpack = c_null_funptr
        type(c_funptr) :: create = c_null_funptr, destroy = c_null_funptr, copy = c_null_funptr
    end type

    ! Declare it with `target`, fill it with heddle_define or heddle_kernel_create, and let it outlive its tasks.
    type :: heddle_codelet
        private
        type(c_codelet) :: c
        type(c_ptr) :: of_kernel = c_null_ptr ! the runtime's own codelet, in place of `c`
        character(kind=c_char), allocatable :: name(:)
    end type

    ! Declare it with `target`, fill it with heddle_define_layout, and let it outlive its objects.
    type :: heddle_layout
        private
        type(c_layout) :: c
        character(kind=c_char), allocatable :: name(:)
    end type

    ! Workers run these at the same time, so declare yours `recursive` and give them no saved variables.
    abstract interface
        integer(c_int) function heddle_body(call) bind(c)
            import
            type(c_ptr), value :: call
        end function
        real(c_double) function heddle_flops_question(call) bind(c)
            import
            type(c_ptr), value :: call
        end function
        subroutine heddle_range_question(call, range) bind(c)
            import
            type(c_ptr), value :: call
            integer(c_size_t), intent(inout) :: range(3)
        end subroutine
        subroutine heddle_end_callback(status, user) bind(c)
            import
            integer(c_int), value :: status
            type(c_ptr), value :: user
        end subroutine
        subroutine heddle_grant_callback(status, view, user) bind(c)
            import
            integer(c_int), value :: status
            type(heddle_view), value :: view
            type(c_ptr), value :: user
        end subroutine
        integer(c_int) function heddle_start_hook(rt, worker, user) bind(c)
            import
            type(c_ptr), value :: rt, user
            integer(c_int), value :: worker
        end function
        subroutine heddle_stop_hook(rt, worker, user) bind(c)
            import
            type(c_ptr), value :: rt, user
            integer(c_int), value :: worker
        end subroutine
        integer(c_int) function heddle_submitter(user) bind(c)
            import
            type(c_ptr), value :: user
        end function
        integer(c_int) function heddle_c_submit(rt, codelet, args, count) bind(c)
            import
            type(c_ptr), value :: rt, codelet
            type(heddle_arg), target, intent(in) :: args(*)
            integer(c_size_t), value :: count
        end function
        integer(c_size_t) function heddle_sizer(object) bind(c)
            import
            type(c_ptr), value :: object
        end function
        subroutine heddle_packer(object, image) bind(c)
            import
            type(c_ptr), value :: object, image
        end subroutine
        integer(c_int) function heddle_creator(site, model, object) bind(c)
            import
            type(heddle_site), intent(in) :: site
            type(c_ptr), value :: model
            type(c_ptr), intent(out) :: object
        end function
        subroutine heddle_destroyer(site, object) bind(c)
            import
            type(heddle_site), intent(in) :: site
            type(c_ptr), value :: object
        end subroutine
        integer(c_int) function heddle_copier(to_site, to, from_site, from) bind(c)
            import
            type(heddle_site), intent(in) :: to_site, from_site
            type(c_ptr), value :: to, from
        end function
    end interface

    ! heddle_array(rt, a) registers a contiguous `target`. Dimensions past the third count as layers.
    interface heddle_array
        module procedure array_double, array_float, array_double_complex, array_float_complex, array_int32, array_int64
    end interface

    ! `call heddle_array_of(call, i, p)` points p, of rank 1 to 3, at an argument of a CPU body. It is null if
    ! the elements have another size, or the datum has more dimensions, or has them in another order, as a
    ! transpose does.
    interface heddle_array_of
        module procedure double_1, double_2, double_3, float_1, float_2, float_3, int32_1, int32_2, int32_3, &
            int64_1, int64_2, int64_3, double_complex_1, double_complex_2, double_complex_3, &
            float_complex_1, float_complex_2, float_complex_3
    end interface

    interface heddle_int
        module procedure int_32, int_64
    end interface

    private :: array_double, array_float, array_double_complex, array_float_complex, array_int32, array_int64
    private :: double_1, double_2, double_3, float_1, float_2, float_3, int32_1, int32_2, int32_3
    private :: int64_1, int64_2, int64_3, double_complex_1, double_complex_2, double_complex_3
    private :: float_complex_1, float_complex_2, float_complex_3
    private :: int_32, int_64, register_array, section_of, tagged, with_address, given, or_null, c_text, address_of
    private :: submit_by, common_factor, for_all_dims

    include 'heddle_functions.inc'

contains

    recursive integer(c_size_t) function given(number)
        integer, intent(in), optional :: number
        given = 0
        if (present(number)) given = number
    end function

    recursive type(c_ptr) function or_null(address)
        type(c_ptr), intent(in), optional :: address
        or_null = c_null_ptr
        if (present(address)) or_null = address
    end function

    pure recursive function c_text(text)
        character(*), intent(in) :: text
        character(kind=c_char) :: c_text(len_trim(text) + 1)
        c_text = transfer(trim(text) // c_null_char, c_text)
    end function

    recursive type(c_ptr) function address_of(codelet)
        type(heddle_codelet), target, intent(in) :: codelet
        address_of = codelet%of_kernel
        if (.not. c_associated(address_of)) address_of = c_loc(codelet%c)
    end function

    ! The arguments after `options` are those fields of C's heddle_setup.
    recursive integer(c_int) function heddle_start(rt, options, worker_start, worker_stop, user)
        type(c_ptr), intent(out) :: rt
        character(*), intent(in), optional :: options
        procedure(heddle_start_hook), optional :: worker_start
        procedure(heddle_stop_hook), optional :: worker_stop
        type(c_ptr), intent(in), optional :: user
        character(kind=c_char), allocatable, target :: text(:)
        type(c_setup) :: setup
        interface
            integer(c_int) function c_start_with(rt, setup) bind(c, name='heddle_start_with')
                import
                type(c_ptr), intent(out) :: rt
                type(c_setup), target, intent(in) :: setup
            end function
        end interface
        setup = c_setup(size=c_sizeof(setup), user=or_null(user))
        if (present(options)) then
            text = c_text(options)
            setup%options = c_loc(text)
        end if
        if (present(worker_start)) setup%worker_start = c_funloc(worker_start)
        if (present(worker_stop)) setup%worker_stop = c_funloc(worker_stop)
        heddle_start = c_start_with(rt, setup)
    end function

    recursive integer(c_int) function heddle_group_open(rt, group, workers)
        type(c_ptr), intent(in) :: rt
        type(c_ptr), intent(out) :: group
        integer(c_int), intent(in), optional :: workers(:)
        interface
            integer(c_int) function c_group_open(rt, group, workers, count) bind(c, name='heddle_group_open')
                import
                type(c_ptr), value :: rt
                type(c_ptr), intent(out) :: group
                integer(c_int), intent(in), optional :: workers(*)
                integer(c_size_t), value :: count
            end function
        end interface
        if (present(workers)) then
            heddle_group_open = c_group_open(rt, group, workers, size(workers, kind=c_size_t))
        else
            heddle_group_open = c_group_open(rt, group, count=0_c_size_t)
        end if
    end function

    recursive function heddle_error() result(message)
        character(:), allocatable :: message
        character(kind=c_char), pointer :: letters(:)
        interface
            type(c_ptr) function c_error() bind(c, name='heddle_error')
                import
            end function
            integer(c_size_t) function c_strlen(text) bind(c, name='strlen')
                import
                type(c_ptr), value :: text
            end function
        end interface
        call c_f_pointer(c_error(), letters, [c_strlen(c_error())])
        allocate(character(size(letters)) :: message)
        message = transfer(letters, message)
    end function

    ! The message is plain text. C takes it as a format with nothing after it, which the calling conventions
    ! of x86-64 and AArch64 allow without the variadic prototype that Fortran cannot write.
    recursive integer(c_int) function heddle_fail(status, message)
        integer(c_int), intent(in) :: status
        character(*), intent(in) :: message
        character(2 * len(message)) :: escaped
        integer :: i, length
        interface
            integer(c_int) function c_fail(status, format) bind(c, name='heddle_fail')
                import
                integer(c_int), value :: status
                character(kind=c_char), intent(in) :: format(*)
            end function
        end interface
        length = 0
        do i = 1, len(message)
            escaped(length + 1:length + 2) = message(i:i) // '%'
            length = length + merge(2, 1, message(i:i) == '%')
        end do
        heddle_fail = c_fail(status, c_text(escaped(:length)))
    end function

    ! Codelets and submission

    recursive subroutine heddle_define(codelet, name, cpu, cuda, opencl, flags, flops, alternative)
        type(heddle_codelet), target, intent(out) :: codelet
        character(*), intent(in) :: name
        procedure(heddle_body), optional :: cpu, cuda, opencl
        integer, intent(in), optional :: flags
        procedure(heddle_flops_question), optional :: flops
        type(heddle_codelet), target, intent(in), optional :: alternative
        codelet%name = c_text(name)
        codelet%c%size = c_sizeof(codelet%c)
        codelet%c%name = c_loc(codelet%name)
        if (present(cpu)) codelet%c%cpu = c_funloc(cpu)
        if (present(cuda)) codelet%c%cuda = c_funloc(cuda)
        if (present(opencl)) codelet%c%opencl = c_funloc(opencl)
        if (present(flops)) codelet%c%flops = c_funloc(flops)
        if (present(alternative)) codelet%c%alternative = address_of(alternative)
        codelet%c%flags = given(flags)
    end subroutine

    recursive integer(c_int) function submit_by(submit, rt, codelet, args, label, task)
        procedure(heddle_c_submit) :: submit
        type(c_ptr), intent(in) :: rt
        type(heddle_codelet), target, intent(in) :: codelet
        type(heddle_arg), target, intent(in) :: args(:)
        character(*), intent(in), optional :: label
        type(heddle_task), target, intent(inout), optional :: task
        character(kind=c_char), allocatable, target :: text(:)
        type(heddle_arg) :: list(size(args) + 2)
        list(3:) = args
        if (present(label)) then
            text = c_text(label)
            list(1) = with_address(34, c_loc(text))
        end if
        if (present(task)) list(2) = with_address(39, c_loc(task))
        submit_by = submit(rt, address_of(codelet), list, size(list, kind=c_size_t))
    end function

    ! `label` and `task` stand for C's heddle_label() and heddle_handle().
    recursive integer(c_int) function heddle_submit(rt, codelet, args, label, task)
        type(c_ptr), intent(in) :: rt
        type(heddle_codelet), target, intent(in) :: codelet
        type(heddle_arg), target, intent(in) :: args(:)
        character(*), intent(in), optional :: label
        type(heddle_task), target, intent(out), optional :: task
        procedure(heddle_c_submit), bind(c, name='heddle_submit') :: c_submit
        heddle_submit = submit_by(c_submit, rt, codelet, args, label, task)
    end function

    recursive integer(c_int) function heddle_try_submit(rt, codelet, args, label, task)
        type(c_ptr), intent(in) :: rt
        type(heddle_codelet), target, intent(in) :: codelet
        type(heddle_arg), target, intent(in) :: args(:)
        character(*), intent(in), optional :: label
        type(heddle_task), target, intent(out), optional :: task
        procedure(heddle_c_submit), bind(c, name='heddle_try_submit') :: c_try_submit
        heddle_try_submit = submit_by(c_try_submit, rt, codelet, args, label, task)
    end function

    recursive integer(c_int) function heddle_begin_reduction(rt, data, start, identity, combine)
        type(c_ptr), intent(in) :: rt
        type(heddle_data), intent(in) :: data
        integer(c_int), intent(in) :: start
        type(heddle_codelet), target, intent(in) :: identity, combine
        interface
            integer(c_int) function c_begin_reduction(rt, data, start, identity, combine) &
                bind(c, name='heddle_begin_reduction')
                import
                type(c_ptr), value :: rt, identity, combine
                type(heddle_data), value :: data
                integer(c_int), value :: start
            end function
        end interface
        heddle_begin_reduction = c_begin_reduction(rt, data, start, address_of(identity), address_of(combine))
    end function

    ! Gives the width, and as many of the cores as `cores` has room for.
    recursive integer(c_int) function heddle_cores_of(call, cores)
        type(c_ptr), intent(in) :: call
        integer(c_int), intent(inout), optional :: cores(:)
        interface
            integer(c_int) function c_cores_of(call, cores, room) bind(c, name='heddle_cores_of')
                import
                type(c_ptr), value :: call
                integer(c_int), intent(inout), optional :: cores(*)
                integer(c_size_t), value :: room
            end function
        end interface
        if (present(cores)) then
            heddle_cores_of = c_cores_of(call, cores, size(cores, kind=c_size_t))
        else
            heddle_cores_of = c_cores_of(call, room=0_c_size_t)
        end if
    end function

    ! Record and replay

    recursive integer(c_int) function heddle_record(rt, region, submit, user)
        type(c_ptr), intent(in) :: rt
        type(c_ptr), intent(out) :: region
        procedure(heddle_submitter) :: submit
        type(c_ptr), intent(in), optional :: user
        interface
            integer(c_int) function c_record(rt, region, submit, user) bind(c, name='heddle_record')
                import
                type(c_ptr), value :: rt, user
                type(c_ptr), intent(out) :: region
                type(c_funptr), value :: submit
            end function
        end interface
        heddle_record = c_record(rt, region, c_funloc(submit), or_null(user))
    end function

    recursive integer(c_int) function heddle_replay(rt, region, values)
        type(c_ptr), intent(in) :: rt, region
        type(heddle_arg), target, intent(in), optional :: values(:)
        interface
            integer(c_int) function c_replay(rt, region, values, count) bind(c, name='heddle_replay')
                import
                type(c_ptr), value :: rt, region
                type(heddle_arg), target, intent(in), optional :: values(*)
                integer(c_size_t), value :: count
            end function
        end interface
        if (present(values)) then
            heddle_replay = c_replay(rt, region, values, size(values, kind=c_size_t))
        else
            heddle_replay = c_replay(rt, region, count=0_c_size_t)
        end if
    end function

    include 'heddle_arguments.inc'
    include 'heddle_arrays.inc'
    include 'heddle_data.inc'
    include 'heddle_kernels.inc'

end module
