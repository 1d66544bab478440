! The Fortran module's array types, callbacks, layouts, regions and kernels, on a running runtime.
module features
    use heddle
    use expectations
    implicit none
    type :: list
        real(c_double), allocatable :: items(:)
    end type
    character(*), parameter :: axpy_source = &
        '__kernel void axpy(__global const double *x, __global double *y, double a)' // &
        '{ y[get_global_id(0)] += a * x[get_global_id(0)]; }'
    type(c_ptr) :: rt
    type(heddle_codelet), target :: axpy
    type(heddle_data) :: x, y
contains
    ! Multiplies a tile of a block by a complex value, and notes the tile's shape.
    recursive integer(c_int) function turn_cpu(call) bind(c)
        type(c_ptr), value :: call
        complex(c_double_complex), pointer :: tile(:, :, :), flat(:, :), factor
        integer(c_int32_t), pointer :: extents(:)
        integer(c_size_t) :: bytes
        call heddle_array_of(call, 0, tile)
        call heddle_array_of(call, 0, flat)
        call heddle_array_of(call, 1, extents)
        call c_f_pointer(heddle_bytes_of(call, 2, bytes), factor)
        tile = factor * tile
        extents = shape(tile)
        turn_cpu = merge(1, 0, associated(flat) .or. bytes /= 16)
    end function

    recursive integer(c_int) function widen_cpu(call) bind(c)
        type(c_ptr), value :: call
        complex(c_float_complex), pointer :: from(:)
        integer(c_int64_t), pointer :: to(:)
        call heddle_array_of(call, 0, from)
        call heddle_array_of(call, 1, to)
        to = nint(aimag(from), c_int64_t) * 2_c_int64_t**40
        widen_cpu = 0
    end function

    recursive integer(c_int) function refuse_cpu(call) bind(c)
        type(c_ptr), value :: call
        refuse_cpu = heddle_fail(heddle_failed, '100%s of pivot ' // achar(iachar('0') + heddle_int_of(call, 0)))
    end function

    recursive integer(c_int) function axpy_cpu(call) bind(c)
        type(c_ptr), value :: call
        real(c_double), pointer :: from(:), to(:)
        call heddle_array_of(call, 0, from)
        call heddle_array_of(call, 1, to)
        to = to + heddle_double_of(call, 2) * from
        axpy_cpu = 0
    end function

    recursive real(c_double) function axpy_flops(call) bind(c)
        type(c_ptr), value :: call
        axpy_flops = 2e10_c_double * heddle_double_of(call, 2)
    end function

    recursive subroutine note_end(status, user) bind(c)
        integer(c_int), value :: status
        type(c_ptr), value :: user
        integer, pointer :: outcome
        call c_f_pointer(user, outcome)
        outcome = status
    end subroutine

    recursive subroutine note_grant(status, view, user) bind(c)
        integer(c_int), value :: status
        type(heddle_view), value :: view
        type(c_ptr), value :: user
        real(c_double), pointer :: seen, values(:)
        call c_f_pointer(user, seen)
        call c_f_pointer(view%ptr, values, [view%rows])
        if (status == 0) seen = sum(values) + heddle_release(rt, y)
    end subroutine

    integer(c_int) function step(user) bind(c)
        type(c_ptr), value :: user
        step = heddle_submit(rt, axpy, [heddle_read(x), heddle_update(y), heddle_parameter(0, heddle_double(1d0))])
        if (c_associated(user)) step = heddle_failed
    end function

    recursive integer(c_size_t) function list_size(object) bind(c)
        type(c_ptr), value :: object
        type(list), pointer :: self
        call c_f_pointer(object, self)
        list_size = 8 * size(self%items)
    end function

    recursive subroutine list_pack(object, image) bind(c)
        type(c_ptr), value :: object, image
        type(list), pointer :: self
        real(c_double), pointer :: packed(:)
        call c_f_pointer(object, self)
        call c_f_pointer(image, packed, shape(self%items))
        packed = self%items
    end subroutine

    recursive subroutine list_unpack(object, image) bind(c)
        type(c_ptr), value :: object, image
        type(list), pointer :: self
        real(c_double), pointer :: packed(:)
        call c_f_pointer(object, self)
        call c_f_pointer(image, packed, shape(self%items))
        self%items(:) = packed
    end subroutine

    recursive subroutine in_doubles(call, range) bind(c)
        type(c_ptr), value :: call
        integer(c_size_t), intent(inout) :: range(3)
        type(heddle_view) :: image
        image = heddle_view_of(call, 0)
        range(1) = image%rows / 8
    end subroutine
end module

program binding_features
    use features
    implicit none
    real(c_double), target, save :: xs(10000), ys(10000)

    call test_array_types()
    call test_callbacks()
    call test_replay_and_split()
    call test_costs()
    call test_kernel_errors()
    if (heddle_start(rt, 'cpus=1 cuda=0 opencl=1 models=off') == 0) then
        call test_device()
    else
        print '(a)', 'skipped the tests on a device: ' // heddle_error()
        if (is_needed('opencl')) error stop 'TEST_NEEDS names opencl, which cannot be used'
    end if
contains
    logical function is_needed(word)
        character(*), intent(in) :: word
        character(512) :: needs
        call get_environment_variable('TEST_NEEDS', needs)
        is_needed = index(needs, word) > 0
    end function

    subroutine start(options)
        character(*), intent(in), optional :: options
        if (present(options)) call expect(heddle_start(rt, options // ' models=off env=off') == 0, 'start')
        xs = 1
        ys = 0
        x = heddle_array(rt, xs)
        y = heddle_register(rt, heddle_host, heddle_view(c_loc(ys), element_size=8, rows=size(ys), cols=1, layers=1))
    end subroutine

    subroutine test_array_types()
        complex(c_double_complex), target, save :: block(5, 4, 3) = (1, 0), factor = (0, 2)
        complex(c_float_complex), target, save :: narrow(2) = [(0, 1), (0, -3)]
        integer(c_int32_t), target, save :: extents(3)
        integer(c_int64_t), target, save :: wide(2)
        type(heddle_codelet), target :: turn, widen
        type(heddle_data) :: whole
        call heddle_define(turn, 'turn', cpu=turn_cpu)
        call heddle_define(widen, 'widen', cpu=widen_cpu)
        call start('cpus=1 cuda=0 opencl=0')
        whole = heddle_array(rt, block)
        call expect(heddle_partition(rt, whole, 3, 3, 2) == 0, 'partition')
        call expect(heddle_submit(rt, turn, [heddle_update(heddle_tile(rt, whole, 1, 0, 0)), &
            heddle_write(heddle_array(rt, extents)), heddle_bytes(c_loc(factor), c_sizeof(factor))]) == 0, 'turn')
        call expect(heddle_submit(rt, widen, [heddle_read(heddle_array(rt, narrow)), &
            heddle_write(heddle_array(rt, wide))]) == 0, 'widen')
        call expect(heddle_stop(rt) == 0, 'stop')
        call expect(all(extents == [2, 3, 2]), 'a tile of a block has its own shape')
        call expect(all(nint(aimag(block(4:, :3, :2))) == 2) .and. nint(sum(aimag(block))) == 24, 'only it changes')
        call expect(all(wide == [1, -3] * 2_c_int64_t**40), 'complex floats and long integers')
    end subroutine

    subroutine test_callbacks()
        type(heddle_codelet), target :: refuse
        integer, target, volatile :: outcomes(2)
        real(c_double), target, volatile :: seen
        outcomes = -1
        seen = 0
        call heddle_define(refuse, 'refuse', cpu=refuse_cpu, flags=heddle_prompt)
        call heddle_define(axpy, 'axpy', cpu=axpy_cpu)
        call start('cpus=1 cuda=0 opencl=0')
        call expect(heddle_submit(rt, axpy, [heddle_read(x), heddle_update(y), heddle_double(2d0), &
                                             heddle_on_end(note_end, c_loc(outcomes(1)))]) == 0, 'submit')
        call expect(heddle_acquire_async(rt, heddle_read(y), heddle_host, note_grant, c_loc(seen)) == 0, 'acquire')
        call expect(heddle_submit(rt, refuse, [heddle_int(7), heddle_on_end(note_end, c_loc(outcomes(2)))]) == 0, &
                    'submit')
        call expect(heddle_wait(rt) == heddle_failed, 'the body fails')
        call expect(index(heddle_error(), '100%s of pivot 7') > 0, 'its reason is plain text')
        call expect(all(outcomes == [heddle_ok, heddle_failed]), 'each callback has its outcome')
        call expect(heddle_stop(rt) == 0, 'stop')
        call expect(nint(seen) == 20000, 'the acquire saw the result')
    end subroutine

    subroutine test_replay_and_split()
        type(c_ptr) :: region
        call start('cpus=2 cuda=0 opencl=0')
        call expect(heddle_kernel_create(rt, axpy, 'axpy', source=axpy_source, cpu=axpy_cpu) == 0, 'create')
        call expect(heddle_record(rt, region, step) == 0, 'record')
        call expect(heddle_replay(rt, region) == 0, 'replay with the recorded value')
        call expect(heddle_replay(rt, region, [heddle_double(10d0)]) == 0, 'replay with another')
        call expect(heddle_forget(rt, region) == 0, 'forget')
        call expect(heddle_record(rt, region, step, c_loc(xs)) == heddle_failed, 'a recording gets `user`')
        call expect(heddle_split(rt, axpy, [heddle_tiled([heddle_read(x), heddle_update(y)]), &
                                            heddle_double(100d0)]) == 0, 'split')
        call expect(heddle_wait(rt) == 0, 'wait')
        call expect(heddle_count(rt, heddle_tasks_run, heddle_all) > 3, 'the split made several tasks')
        call expect(heddle_stop(rt) == 0, 'stop')
        call expect(all(nint(ys) == 111), 'two replays and a split')
    end subroutine

    ! A simulated core does 2e10 flops a second, and only the alternative has a body for a GPU.
    subroutine test_costs()
        type(heddle_codelet), target :: on_gpu
        call heddle_define(on_gpu, 'axpy/gpu', cuda=axpy_cpu)
        call heddle_define(axpy, 'axpy', cpu=axpy_cpu, flops=axpy_flops, alternative=on_gpu)
        call start('simulate=cpu=1,gpu=1')
        call expect(heddle_submit(rt, axpy, [heddle_read(x), heddle_update(y), heddle_double(3d0), &
                                             heddle_on_kind(heddle_cpu)]) == 0, 'submit')
        call expect(heddle_wait(rt) == 0, 'wait')
        call expect(abs(heddle_now(rt) - 3) < 0.01, 'the flops give the duration')
        call expect(heddle_submit(rt, axpy, [heddle_read(x), heddle_update(y), heddle_double(3d0), &
                                             heddle_on_kind(heddle_cuda)]) == 0, 'the alternative is taken')
        call expect(heddle_stop(rt) == 0, 'stop')
    end subroutine

    subroutine test_kernel_errors()
        call start('cpus=1 cuda=0 opencl=0')
        call expect(heddle_kernel_create(rt, axpy, 'axpy') == heddle_bad_argument, 'a kernel needs a source')
        call expect(heddle_kernel_create(rt, axpy, 'axpy', file='nonesuch.cl') == heddle_io_error, 'a missing file')
        call expect(index(heddle_error(), 'nonesuch.cl') > 0, 'is named')
        call expect(heddle_kernel_create(rt, axpy, 'axpy', source=axpy_source) == 0, 'create')
        call expect(heddle_submit(rt, axpy, [heddle_read(x), heddle_update(y), heddle_double(1d0)]) /= 0, &
                    'CPU workers need a body')
        call expect(heddle_stop(rt) /= 0, 'the stop reports the refusal')
    end subroutine

    subroutine test_device()
        type(list), target :: numbers
        type(heddle_layout), target :: layout
        type(heddle_codelet), target :: scale, ids
        type(heddle_view) :: view
        call start()
        call expect(heddle_memory_count(rt) == 2, 'the device has a memory')
        call expect(heddle_kernel_create(rt, ids, 'ids', launch=heddle_groups, group=[4], flops=axpy_flops, source= &
            '__kernel void ids(__global const double *x, __global double *y, double a)' // &
            '{ y[get_global_id(0)] = a * get_local_id(0); }') == 0, 'create with groups')
        call expect(heddle_submit(rt, ids, [heddle_read(x), heddle_update(y), heddle_double(2d0)]) == 0, 'submit')
        call expect(heddle_acquire_in(rt, heddle_read(y), 1, view) == 0, 'acquire on the device')
        call expect(c_associated(view%buffer), 'the view has a buffer')
        call expect(heddle_release(rt, y) == 0, 'release')

        allocate(numbers%items, source=[1d0, 2d0, 3d0])
        call heddle_define_layout(layout, 'list', list_size, list_pack, list_unpack)
        call expect(heddle_kernel_create(rt, scale, 'scale', options='-DFACTOR=5', range=in_doubles, source= &
            '__kernel void scale(__global void *image)' // &
            '{ ((__global double *)image)[get_global_id(0)] *= FACTOR; }') == 0, 'create with a range')
        call expect(heddle_submit(rt, scale, [heddle_update(heddle_object(rt, layout, c_loc(numbers)))]) == 0, &
                    'submit')
        call expect(heddle_stop(rt) == 0, 'stop')
        call expect(all(nint(ys(5:8)) == [0, 2, 4, 6]), 'groups of four')
        call expect(all(nint(numbers%items) == [5, 10, 15]), 'the object went to the device and back')
    end subroutine
end program
