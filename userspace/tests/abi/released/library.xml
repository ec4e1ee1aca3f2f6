<abi-corpus version='2.1' soname='libtwheel.so.1'>
  <elf-function-symbols>
    <elf-symbol name='twheel_adopt' version='TWHEEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_apply' version='TWHEEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_apply_many' version='TWHEEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_arm' version='TWHEEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_batch_add' version='TWHEEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_batch_count' version='TWHEEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_batch_flush' version='TWHEEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_batch_free' version='TWHEEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_batch_new' version='TWHEEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_batch_pop' version='TWHEEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_cancel' version='TWHEEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_cell_alloc' version='TWHEEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_cell_at' version='TWHEEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_cell_free' version='TWHEEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_cell_reset' version='TWHEEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_cell_touch' version='TWHEEL_1.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_close' version='TWHEEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_configure' version='TWHEEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_cron_free' version='TWHEEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_cron_next' version='TWHEEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_cron_parse' version='TWHEEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_cron_warning' version='TWHEEL_1.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_due_in' version='TWHEEL_1.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_fallback_error' version='TWHEEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_fd' version='TWHEEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_get' version='TWHEEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_get_backend' version='TWHEEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_get_info' version='TWHEEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_list_timers' version='TWHEEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_manual_advance' version='TWHEEL_1.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_manual_free' version='TWHEEL_1.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_manual_new' version='TWHEEL_1.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_manual_now' version='TWHEEL_1.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_manual_open' version='TWHEEL_1.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_manual_sched_new' version='TWHEEL_1.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_manual_step' version='TWHEEL_1.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_manual_table_open' version='TWHEEL_1.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_now' version='TWHEEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_op_arm' version='TWHEEL_1.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_op_arm_at' version='TWHEEL_1.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_op_cancel' version='TWHEEL_1.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_open' version='TWHEEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_prevent_entry' version='TWHEEL_1.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_prevent_task' version='TWHEEL_1.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_prevent_timer' version='TWHEEL_1.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_queue_now' version='TWHEEL_1.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_read' version='TWHEEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_restore' version='TWHEEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_save' version='TWHEEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_sched_add' version='TWHEEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_sched_after' version='TWHEEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_sched_at' version='TWHEEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_sched_cancel' version='TWHEEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_sched_cancel_sync' version='TWHEEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_sched_count' version='TWHEEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_sched_cron' version='TWHEEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_sched_dispatch' version='TWHEEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_sched_dispatch_some' version='TWHEEL_1.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_sched_every' version='TWHEEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_sched_fd' version='TWHEEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_sched_free' version='TWHEEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_sched_get' version='TWHEEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_sched_list' version='TWHEEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_sched_new' version='TWHEEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_sched_peek' version='TWHEEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_sched_put' version='TWHEEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_sched_queue' version='TWHEEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_sched_reset' version='TWHEEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_sched_reset_at' version='TWHEEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_sched_stop' version='TWHEEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_sched_take' version='TWHEEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_set_eventfd' version='TWHEEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_strerror' version='TWHEEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_table_adopt' version='TWHEEL_1.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_table_arm' version='TWHEEL_1.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_table_cancel' version='TWHEEL_1.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_table_close' version='TWHEEL_1.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_table_open' version='TWHEEL_1.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_table_queue' version='TWHEEL_1.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_table_renew' version='TWHEEL_1.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_take_timers' version='TWHEEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='twheel_version' version='TWHEEL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
  </elf-function-symbols>
  <abi-instr address-size='64' path='batch.c' language='LANG_C11'>
    <type-decl name='int' size-in-bits='32' id='type-id-1'/>
    <type-decl name='long long int' size-in-bits='64' id='type-id-2'/>
    <class-decl name='twheel_op' size-in-bits='320' is-struct='yes' visibility='default' id='type-id-3'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='key' type-id='type-id-4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='data' type-id='type-id-4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='time_ns' type-id='type-id-5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='interval_ns' type-id='type-id-5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='opcode' type-id='type-id-6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='264'>
        <var-decl name='clock' type-id='type-id-6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='272'>
        <var-decl name='flags' type-id='type-id-7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='288'>
        <var-decl name='cell' type-id='type-id-8' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__s64' type-id='type-id-2' id='type-id-5'/>
    <typedef-decl name='__u16' type-id='type-id-9' id='type-id-7'/>
    <typedef-decl name='__u32' type-id='type-id-10' id='type-id-8'/>
    <typedef-decl name='__u64' type-id='type-id-11' id='type-id-4'/>
    <typedef-decl name='__u8' type-id='type-id-12' id='type-id-6'/>
    <typedef-decl name='size_t' type-id='type-id-13' id='type-id-14'/>
    <type-decl name='unsigned char' size-in-bits='8' id='type-id-12'/>
    <type-decl name='unsigned int' size-in-bits='32' id='type-id-10'/>
    <type-decl name='unsigned long int' size-in-bits='64' id='type-id-13'/>
    <type-decl name='unsigned long long int' size-in-bits='64' id='type-id-11'/>
    <type-decl name='unsigned short int' size-in-bits='16' id='type-id-9'/>
    <qualified-type-def type-id='type-id-15' const='yes' id='type-id-16'/>
    <pointer-type-def type-id='type-id-16' size-in-bits='64' id='type-id-17'/>
    <qualified-type-def type-id='type-id-3' const='yes' id='type-id-18'/>
    <pointer-type-def type-id='type-id-18' size-in-bits='64' id='type-id-19'/>
    <pointer-type-def type-id='type-id-20' size-in-bits='64' id='type-id-21'/>
    <pointer-type-def type-id='type-id-15' size-in-bits='64' id='type-id-22'/>
    <pointer-type-def type-id='type-id-22' size-in-bits='64' id='type-id-23'/>
    <pointer-type-def type-id='type-id-3' size-in-bits='64' id='type-id-24'/>
    <type-decl name='void' id='type-id-25'/>
    <class-decl name='twheel' is-struct='yes' visibility='default' is-declaration-only='yes' id='type-id-20'/>
    <class-decl name='twheel_batch' is-struct='yes' visibility='default' is-declaration-only='yes' id='type-id-15'/>
    <function-decl name='twheel_batch_new' mangled-name='twheel_batch_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_batch_new@@TWHEEL_1.0'>
      <parameter type-id='type-id-23'/>
      <parameter type-id='type-id-21'/>
      <return type-id='type-id-1'/>
    </function-decl>
    <function-decl name='twheel_batch_free' mangled-name='twheel_batch_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_batch_free@@TWHEEL_1.0'>
      <parameter type-id='type-id-22'/>
      <return type-id='type-id-25'/>
    </function-decl>
    <function-decl name='twheel_batch_count' mangled-name='twheel_batch_count' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_batch_count@@TWHEEL_1.0'>
      <parameter type-id='type-id-17'/>
      <return type-id='type-id-14'/>
    </function-decl>
    <function-decl name='twheel_batch_add' mangled-name='twheel_batch_add' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_batch_add@@TWHEEL_1.0'>
      <parameter type-id='type-id-22'/>
      <parameter type-id='type-id-19'/>
      <return type-id='type-id-1'/>
    </function-decl>
    <function-decl name='twheel_batch_flush' mangled-name='twheel_batch_flush' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_batch_flush@@TWHEEL_1.0'>
      <parameter type-id='type-id-22'/>
      <return type-id='type-id-1'/>
    </function-decl>
    <function-decl name='twheel_batch_pop' mangled-name='twheel_batch_pop' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_batch_pop@@TWHEEL_1.0'>
      <parameter type-id='type-id-22'/>
      <parameter type-id='type-id-24'/>
      <return type-id='type-id-1'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='cell.c' language='LANG_C11'>
    <type-decl name='long int' size-in-bits='64' id='type-id-26'/>
    <class-decl name='twheel_cell' size-in-bits='128' is-struct='yes' visibility='default' id='type-id-27'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='deadline_ns' type-id='type-id-28' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='index' type-id='type-id-29' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__int64_t' type-id='type-id-26' id='type-id-30'/>
    <typedef-decl name='__uint32_t' type-id='type-id-10' id='type-id-31'/>
    <typedef-decl name='int64_t' type-id='type-id-30' id='type-id-32'/>
    <typedef-decl name='uint32_t' type-id='type-id-31' id='type-id-29'/>
    <qualified-type-def type-id='type-id-27' const='yes' id='type-id-33'/>
    <pointer-type-def type-id='type-id-33' size-in-bits='64' id='type-id-34'/>
    <pointer-type-def type-id='type-id-32' size-in-bits='64' id='type-id-28'/>
    <pointer-type-def type-id='type-id-27' size-in-bits='64' id='type-id-35'/>
    <function-decl name='twheel_cell_alloc' mangled-name='twheel_cell_alloc' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_cell_alloc@@TWHEEL_1.0'>
      <parameter type-id='type-id-21'/>
      <parameter type-id='type-id-35'/>
      <return type-id='type-id-1'/>
    </function-decl>
    <function-decl name='twheel_cell_free' mangled-name='twheel_cell_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_cell_free@@TWHEEL_1.0'>
      <parameter type-id='type-id-21'/>
      <parameter type-id='type-id-34'/>
      <return type-id='type-id-1'/>
    </function-decl>
    <function-decl name='twheel_cell_at' mangled-name='twheel_cell_at' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_cell_at@@TWHEEL_1.0'>
      <parameter type-id='type-id-21'/>
      <parameter type-id='type-id-29'/>
      <parameter type-id='type-id-35'/>
      <return type-id='type-id-1'/>
    </function-decl>
    <function-decl name='twheel_cell_reset' mangled-name='twheel_cell_reset' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_cell_reset@@TWHEEL_1.0'>
      <parameter type-id='type-id-21'/>
      <parameter type-id='type-id-34'/>
      <parameter type-id='type-id-19'/>
      <return type-id='type-id-1'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='next.c' language='LANG_C11'>
    <qualified-type-def type-id='type-id-36' const='yes' id='type-id-37'/>
    <pointer-type-def type-id='type-id-37' size-in-bits='64' id='type-id-38'/>
    <class-decl name='twheel_cron' is-struct='yes' visibility='default' is-declaration-only='yes' id='type-id-36'/>
    <function-decl name='twheel_cron_next' mangled-name='twheel_cron_next' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_cron_next@@TWHEEL_1.0'>
      <parameter type-id='type-id-38'/>
      <parameter type-id='type-id-32'/>
      <return type-id='type-id-32'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='parse.c' language='LANG_C11'>
    <pointer-type-def type-id='type-id-39' size-in-bits='64' id='type-id-40'/>
    <pointer-type-def type-id='type-id-36' size-in-bits='64' id='type-id-41'/>
    <pointer-type-def type-id='type-id-41' size-in-bits='64' id='type-id-42'/>
    <function-decl name='twheel_cron_parse' mangled-name='twheel_cron_parse' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_cron_parse@@TWHEEL_1.0'>
      <parameter type-id='type-id-42'/>
      <parameter type-id='type-id-43'/>
      <parameter type-id='type-id-43'/>
      <parameter type-id='type-id-40'/>
      <parameter type-id='type-id-14'/>
      <return type-id='type-id-1'/>
    </function-decl>
    <function-decl name='twheel_cron_free' mangled-name='twheel_cron_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_cron_free@@TWHEEL_1.0'>
      <parameter type-id='type-id-41'/>
      <return type-id='type-id-25'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='warning.c' language='LANG_C11'>
    <function-decl name='twheel_cron_warning' mangled-name='twheel_cron_warning' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_cron_warning@@TWHEEL_1.1'>
      <parameter type-id='type-id-38'/>
      <parameter type-id='type-id-40'/>
      <parameter type-id='type-id-14'/>
      <return type-id='type-id-1'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='error.c' language='LANG_C11'>
    <type-decl name='char' size-in-bits='8' id='type-id-39'/>
    <qualified-type-def type-id='type-id-39' const='yes' id='type-id-44'/>
    <pointer-type-def type-id='type-id-44' size-in-bits='64' id='type-id-43'/>
    <function-decl name='twheel_strerror' mangled-name='twheel_strerror' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_strerror@@TWHEEL_1.0'>
      <parameter type-id='type-id-1'/>
      <return type-id='type-id-43'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='inline.c' language='LANG_C11'>
    <typedef-decl name='__uint64_t' type-id='type-id-13' id='type-id-45'/>
    <typedef-decl name='__uint8_t' type-id='type-id-12' id='type-id-46'/>
    <typedef-decl name='uint64_t' type-id='type-id-45' id='type-id-47'/>
    <typedef-decl name='uint8_t' type-id='type-id-46' id='type-id-48'/>
    <pointer-type-def type-id='type-id-49' size-in-bits='64' id='type-id-50'/>
    <pointer-type-def type-id='type-id-51' size-in-bits='64' id='type-id-52'/>
    <class-decl name='twheel' is-struct='yes' visibility='default' is-declaration-only='yes' id='type-id-53'/>
    <class-decl name='twheel_sched' is-struct='yes' visibility='default' is-declaration-only='yes' id='type-id-49'/>
    <class-decl name='twheel_table' is-struct='yes' visibility='default' is-declaration-only='yes' id='type-id-51'/>
    <function-decl name='twheel_op_arm' mangled-name='twheel_op_arm' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_op_arm@@TWHEEL_1.1'>
      <parameter type-id='type-id-47'/>
      <parameter type-id='type-id-47'/>
      <parameter type-id='type-id-32'/>
      <return type-id='type-id-3'/>
    </function-decl>
    <function-decl name='twheel_op_arm_at' mangled-name='twheel_op_arm_at' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_op_arm_at@@TWHEEL_1.1'>
      <parameter type-id='type-id-47'/>
      <parameter type-id='type-id-47'/>
      <parameter type-id='type-id-48'/>
      <parameter type-id='type-id-32'/>
      <return type-id='type-id-3'/>
    </function-decl>
    <function-decl name='twheel_op_cancel' mangled-name='twheel_op_cancel' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_op_cancel@@TWHEEL_1.1'>
      <parameter type-id='type-id-47'/>
      <return type-id='type-id-3'/>
    </function-decl>
    <function-decl name='twheel_cell_touch' mangled-name='twheel_cell_touch' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_cell_touch@@TWHEEL_1.1'>
      <parameter type-id='type-id-34'/>
      <parameter type-id='type-id-32'/>
      <return type-id='type-id-25'/>
    </function-decl>
    <function-decl name='twheel_prevent_timer' mangled-name='twheel_prevent_timer' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_prevent_timer@@TWHEEL_1.1'>
      <parameter type-id='type-id-21'/>
      <parameter type-id='type-id-47'/>
      <return type-id='type-id-1'/>
    </function-decl>
    <function-decl name='twheel_prevent_entry' mangled-name='twheel_prevent_entry' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_prevent_entry@@TWHEEL_1.1'>
      <parameter type-id='type-id-52'/>
      <parameter type-id='type-id-29'/>
      <return type-id='type-id-1'/>
    </function-decl>
    <function-decl name='twheel_prevent_task' mangled-name='twheel_prevent_task' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_prevent_task@@TWHEEL_1.1'>
      <parameter type-id='type-id-50'/>
      <parameter type-id='type-id-47'/>
      <return type-id='type-id-1'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='manual.c' language='LANG_C11'>
    <qualified-type-def type-id='type-id-54' const='yes' id='type-id-55'/>
    <pointer-type-def type-id='type-id-55' size-in-bits='64' id='type-id-56'/>
    <pointer-type-def type-id='type-id-54' size-in-bits='64' id='type-id-57'/>
    <pointer-type-def type-id='type-id-57' size-in-bits='64' id='type-id-58'/>
    <pointer-type-def type-id='type-id-52' size-in-bits='64' id='type-id-59'/>
    <function-decl name='twheel_manual_new' mangled-name='twheel_manual_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_manual_new@@TWHEEL_1.1'>
      <parameter type-id='type-id-58'/>
      <parameter type-id='type-id-32'/>
      <return type-id='type-id-1'/>
    </function-decl>
    <function-decl name='twheel_manual_free' mangled-name='twheel_manual_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_manual_free@@TWHEEL_1.1'>
      <parameter type-id='type-id-57'/>
      <return type-id='type-id-25'/>
    </function-decl>
    <function-decl name='twheel_manual_table_open' mangled-name='twheel_manual_table_open' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_manual_table_open@@TWHEEL_1.1'>
      <parameter type-id='type-id-59'/>
      <parameter type-id='type-id-57'/>
      <parameter type-id='type-id-1'/>
      <parameter type-id='type-id-29'/>
      <return type-id='type-id-1'/>
    </function-decl>
    <function-decl name='twheel_manual_now' mangled-name='twheel_manual_now' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_manual_now@@TWHEEL_1.1'>
      <parameter type-id='type-id-56'/>
      <parameter type-id='type-id-1'/>
      <return type-id='type-id-32'/>
    </function-decl>
    <function-decl name='twheel_manual_advance' mangled-name='twheel_manual_advance' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_manual_advance@@TWHEEL_1.1'>
      <parameter type-id='type-id-57'/>
      <parameter type-id='type-id-32'/>
      <return type-id='type-id-1'/>
    </function-decl>
    <function-decl name='twheel_manual_step' mangled-name='twheel_manual_step' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_manual_step@@TWHEEL_1.1'>
      <parameter type-id='type-id-57'/>
      <parameter type-id='type-id-32'/>
      <return type-id='type-id-1'/>
    </function-decl>
    <class-decl name='twheel_manual' is-struct='yes' visibility='default' is-declaration-only='yes' id='type-id-54'/>
  </abi-instr>
  <abi-instr address-size='64' path='queue.c' language='LANG_C11'>
    <array-type-def dimensions='1' type-id='type-id-8' size-in-bits='96' id='type-id-60'>
      <subrange length='3' type-id='type-id-13' id='type-id-61'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='type-id-6' size-in-bits='24' id='type-id-62'>
      <subrange length='3' type-id='type-id-13' id='type-id-61'/>
    </array-type-def>
    <enum-decl name='twheel_backend' id='type-id-63'>
      <underlying-type type-id='type-id-64'/>
      <enumerator name='TWHEEL_BACKEND_KERNEL' value='0'/>
      <enumerator name='TWHEEL_BACKEND_PROCESS' value='1'/>
      <enumerator name='TWHEEL_BACKEND_BEST' value='2'/>
    </enum-decl>
    <class-decl name='twheel_config' size-in-bits='256' is-struct='yes' visibility='default' id='type-id-65'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='resolution_ns' type-id='type-id-4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='max_timers' type-id='type-id-4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='cells' type-id='type-id-8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='flags' type-id='type-id-8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='reserved' type-id='type-id-4' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='twheel_event' size-in-bits='256' is-struct='yes' visibility='default' id='type-id-66'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='key' type-id='type-id-4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='data' type-id='type-id-4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='deadline_ns' type-id='type-id-5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='overruns' type-id='type-id-8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='224'>
        <var-decl name='clock' type-id='type-id-6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='232'>
        <var-decl name='reserved' type-id='type-id-62' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='twheel_info' size-in-bits='512' is-struct='yes' visibility='default' id='type-id-67'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='features' type-id='type-id-4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='tick_ns' type-id='type-id-4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='resolution_ns' type-id='type-id-4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='max_timers' type-id='type-id-4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='pending' type-id='type-id-4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='expired' type-id='type-id-4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='cells' type-id='type-id-8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='416'>
        <var-decl name='reserved' type-id='type-id-60' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__int32_t' type-id='type-id-1' id='type-id-68'/>
    <typedef-decl name='int32_t' type-id='type-id-68' id='type-id-69'/>
    <type-decl name='unnamed-enum-underlying-type-32' is-anonymous='yes' size-in-bits='32' alignment-in-bits='32' id='type-id-64'/>
    <qualified-type-def type-id='type-id-53' const='yes' id='type-id-70'/>
    <pointer-type-def type-id='type-id-70' size-in-bits='64' id='type-id-71'/>
    <qualified-type-def type-id='type-id-65' const='yes' id='type-id-72'/>
    <pointer-type-def type-id='type-id-72' size-in-bits='64' id='type-id-73'/>
    <pointer-type-def type-id='type-id-69' size-in-bits='64' id='type-id-74'/>
    <pointer-type-def type-id='type-id-21' size-in-bits='64' id='type-id-75'/>
    <pointer-type-def type-id='type-id-66' size-in-bits='64' id='type-id-76'/>
    <pointer-type-def type-id='type-id-67' size-in-bits='64' id='type-id-77'/>
    <pointer-type-def type-id='type-id-47' size-in-bits='64' id='type-id-78'/>
    <function-decl name='twheel_version' mangled-name='twheel_version' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_version@@TWHEEL_1.0'>
      <return type-id='type-id-43'/>
    </function-decl>
    <function-decl name='twheel_now' mangled-name='twheel_now' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_now@@TWHEEL_1.0'>
      <parameter type-id='type-id-1'/>
      <return type-id='type-id-32'/>
    </function-decl>
    <function-decl name='twheel_queue_now' mangled-name='twheel_queue_now' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_queue_now@@TWHEEL_1.1'>
      <parameter type-id='type-id-71'/>
      <parameter type-id='type-id-1'/>
      <return type-id='type-id-32'/>
    </function-decl>
    <function-decl name='twheel_open' mangled-name='twheel_open' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_open@@TWHEEL_1.0'>
      <parameter type-id='type-id-75'/>
      <parameter type-id='type-id-63'/>
      <parameter type-id='type-id-10'/>
      <return type-id='type-id-1'/>
    </function-decl>
    <function-decl name='twheel_manual_open' mangled-name='twheel_manual_open' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_manual_open@@TWHEEL_1.1'>
      <parameter type-id='type-id-75'/>
      <parameter type-id='type-id-57'/>
      <return type-id='type-id-1'/>
    </function-decl>
    <function-decl name='twheel_adopt' mangled-name='twheel_adopt' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_adopt@@TWHEEL_1.0'>
      <parameter type-id='type-id-75'/>
      <parameter type-id='type-id-1'/>
      <return type-id='type-id-1'/>
    </function-decl>
    <function-decl name='twheel_close' mangled-name='twheel_close' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_close@@TWHEEL_1.0'>
      <parameter type-id='type-id-21'/>
      <return type-id='type-id-25'/>
    </function-decl>
    <function-decl name='twheel_fd' mangled-name='twheel_fd' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_fd@@TWHEEL_1.0'>
      <parameter type-id='type-id-71'/>
      <return type-id='type-id-1'/>
    </function-decl>
    <function-decl name='twheel_get_backend' mangled-name='twheel_get_backend' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_get_backend@@TWHEEL_1.0'>
      <parameter type-id='type-id-71'/>
      <return type-id='type-id-63'/>
    </function-decl>
    <function-decl name='twheel_fallback_error' mangled-name='twheel_fallback_error' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_fallback_error@@TWHEEL_1.0'>
      <parameter type-id='type-id-71'/>
      <return type-id='type-id-1'/>
    </function-decl>
    <function-decl name='twheel_configure' mangled-name='twheel_configure' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_configure@@TWHEEL_1.0'>
      <parameter type-id='type-id-21'/>
      <parameter type-id='type-id-73'/>
      <return type-id='type-id-1'/>
    </function-decl>
    <function-decl name='twheel_get_info' mangled-name='twheel_get_info' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_get_info@@TWHEEL_1.0'>
      <parameter type-id='type-id-71'/>
      <parameter type-id='type-id-77'/>
      <return type-id='type-id-1'/>
    </function-decl>
    <function-decl name='twheel_due_in' mangled-name='twheel_due_in' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_due_in@@TWHEEL_1.1'>
      <parameter type-id='type-id-71'/>
      <return type-id='type-id-32'/>
    </function-decl>
    <function-decl name='twheel_set_eventfd' mangled-name='twheel_set_eventfd' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_set_eventfd@@TWHEEL_1.0'>
      <parameter type-id='type-id-21'/>
      <parameter type-id='type-id-1'/>
      <return type-id='type-id-1'/>
    </function-decl>
    <function-decl name='twheel_apply' mangled-name='twheel_apply' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_apply@@TWHEEL_1.0'>
      <parameter type-id='type-id-21'/>
      <parameter type-id='type-id-19'/>
      <return type-id='type-id-1'/>
    </function-decl>
    <function-decl name='twheel_arm' mangled-name='twheel_arm' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_arm@@TWHEEL_1.0'>
      <parameter type-id='type-id-21'/>
      <parameter type-id='type-id-47'/>
      <parameter type-id='type-id-47'/>
      <parameter type-id='type-id-32'/>
      <return type-id='type-id-1'/>
    </function-decl>
    <function-decl name='twheel_cancel' mangled-name='twheel_cancel' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_cancel@@TWHEEL_1.0'>
      <parameter type-id='type-id-21'/>
      <parameter type-id='type-id-47'/>
      <return type-id='type-id-1'/>
    </function-decl>
    <function-decl name='twheel_apply_many' mangled-name='twheel_apply_many' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_apply_many@@TWHEEL_1.0'>
      <parameter type-id='type-id-21'/>
      <parameter type-id='type-id-19'/>
      <parameter type-id='type-id-14'/>
      <parameter type-id='type-id-74'/>
      <return type-id='type-id-1'/>
    </function-decl>
    <function-decl name='twheel_read' mangled-name='twheel_read' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_read@@TWHEEL_1.0'>
      <parameter type-id='type-id-21'/>
      <parameter type-id='type-id-76'/>
      <parameter type-id='type-id-14'/>
      <parameter type-id='type-id-32'/>
      <return type-id='type-id-1'/>
    </function-decl>
    <function-decl name='twheel_get' mangled-name='twheel_get' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_get@@TWHEEL_1.0'>
      <parameter type-id='type-id-21'/>
      <parameter type-id='type-id-47'/>
      <parameter type-id='type-id-24'/>
      <return type-id='type-id-1'/>
    </function-decl>
    <function-decl name='twheel_list_timers' mangled-name='twheel_list_timers' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_list_timers@@TWHEEL_1.0'>
      <parameter type-id='type-id-21'/>
      <parameter type-id='type-id-78'/>
      <parameter type-id='type-id-24'/>
      <parameter type-id='type-id-14'/>
      <return type-id='type-id-1'/>
    </function-decl>
    <function-decl name='twheel_take_timers' mangled-name='twheel_take_timers' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_take_timers@@TWHEEL_1.0'>
      <parameter type-id='type-id-21'/>
      <parameter type-id='type-id-24'/>
      <parameter type-id='type-id-14'/>
      <return type-id='type-id-1'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='calls.c' language='LANG_C11'>
    <class-decl name='twheel_task' size-in-bits='512' is-struct='yes' visibility='default' id='type-id-79'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='handle' type-id='type-id-47' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='callback' type-id='type-id-80' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='arg' type-id='type-id-81' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='deadline_ns' type-id='type-id-32' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='interval_ns' type-id='type-id-32' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='cron' type-id='type-id-38' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='overruns' type-id='type-id-29' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='416'>
        <var-decl name='clock' type-id='type-id-1' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='reserved' type-id='type-id-47' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='twheel_callback' type-id='type-id-82' id='type-id-83'/>
    <qualified-type-def type-id='type-id-79' const='yes' id='type-id-84'/>
    <pointer-type-def type-id='type-id-84' size-in-bits='64' id='type-id-85'/>
    <pointer-type-def type-id='type-id-83' size-in-bits='64' id='type-id-80'/>
    <pointer-type-def type-id='type-id-25' size-in-bits='64' id='type-id-81'/>
    <class-decl name='twheel_cron' is-struct='yes' visibility='default' is-declaration-only='yes' id='type-id-86'/>
    <function-decl name='twheel_sched_add' mangled-name='twheel_sched_add' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_sched_add@@TWHEEL_1.0'>
      <parameter type-id='type-id-50'/>
      <parameter type-id='type-id-85'/>
      <parameter type-id='type-id-78'/>
      <return type-id='type-id-1'/>
    </function-decl>
    <function-decl name='twheel_sched_at' mangled-name='twheel_sched_at' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_sched_at@@TWHEEL_1.0'>
      <parameter type-id='type-id-50'/>
      <parameter type-id='type-id-1'/>
      <parameter type-id='type-id-32'/>
      <parameter type-id='type-id-80'/>
      <parameter type-id='type-id-81'/>
      <parameter type-id='type-id-78'/>
      <return type-id='type-id-1'/>
    </function-decl>
    <function-decl name='twheel_sched_after' mangled-name='twheel_sched_after' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_sched_after@@TWHEEL_1.0'>
      <parameter type-id='type-id-50'/>
      <parameter type-id='type-id-32'/>
      <parameter type-id='type-id-80'/>
      <parameter type-id='type-id-81'/>
      <parameter type-id='type-id-78'/>
      <return type-id='type-id-1'/>
    </function-decl>
    <function-decl name='twheel_sched_put' mangled-name='twheel_sched_put' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_sched_put@@TWHEEL_1.0'>
      <parameter type-id='type-id-50'/>
      <parameter type-id='type-id-32'/>
      <parameter type-id='type-id-81'/>
      <parameter type-id='type-id-78'/>
      <return type-id='type-id-1'/>
    </function-decl>
    <function-decl name='twheel_sched_every' mangled-name='twheel_sched_every' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_sched_every@@TWHEEL_1.0'>
      <parameter type-id='type-id-50'/>
      <parameter type-id='type-id-32'/>
      <parameter type-id='type-id-32'/>
      <parameter type-id='type-id-80'/>
      <parameter type-id='type-id-81'/>
      <parameter type-id='type-id-78'/>
      <return type-id='type-id-1'/>
    </function-decl>
    <function-decl name='twheel_sched_cron' mangled-name='twheel_sched_cron' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_sched_cron@@TWHEEL_1.0'>
      <parameter type-id='type-id-50'/>
      <parameter type-id='type-id-38'/>
      <parameter type-id='type-id-80'/>
      <parameter type-id='type-id-81'/>
      <parameter type-id='type-id-78'/>
      <return type-id='type-id-1'/>
    </function-decl>
    <function-decl name='twheel_sched_reset_at' mangled-name='twheel_sched_reset_at' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_sched_reset_at@@TWHEEL_1.0'>
      <parameter type-id='type-id-50'/>
      <parameter type-id='type-id-47'/>
      <parameter type-id='type-id-1'/>
      <parameter type-id='type-id-32'/>
      <return type-id='type-id-1'/>
    </function-decl>
    <function-decl name='twheel_sched_reset' mangled-name='twheel_sched_reset' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_sched_reset@@TWHEEL_1.0'>
      <parameter type-id='type-id-50'/>
      <parameter type-id='type-id-47'/>
      <parameter type-id='type-id-32'/>
      <return type-id='type-id-1'/>
    </function-decl>
    <function-decl name='twheel_sched_cancel' mangled-name='twheel_sched_cancel' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_sched_cancel@@TWHEEL_1.0'>
      <parameter type-id='type-id-50'/>
      <parameter type-id='type-id-47'/>
      <return type-id='type-id-1'/>
    </function-decl>
    <function-decl name='twheel_sched_cancel_sync' mangled-name='twheel_sched_cancel_sync' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_sched_cancel_sync@@TWHEEL_1.0'>
      <parameter type-id='type-id-50'/>
      <parameter type-id='type-id-47'/>
      <return type-id='type-id-1'/>
    </function-decl>
    <function-type size-in-bits='64' id='type-id-82'>
      <parameter type-id='type-id-50'/>
      <parameter type-id='type-id-85'/>
      <return type-id='type-id-25'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='delay_queue.c' language='LANG_C11'>
    <pointer-type-def type-id='type-id-79' size-in-bits='64' id='type-id-87'/>
    <function-decl name='twheel_sched_take' mangled-name='twheel_sched_take' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_sched_take@@TWHEEL_1.0'>
      <parameter type-id='type-id-50'/>
      <parameter type-id='type-id-87'/>
      <parameter type-id='type-id-14'/>
      <parameter type-id='type-id-32'/>
      <return type-id='type-id-1'/>
    </function-decl>
    <function-decl name='twheel_sched_peek' mangled-name='twheel_sched_peek' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_sched_peek@@TWHEEL_1.0'>
      <parameter type-id='type-id-50'/>
      <parameter type-id='type-id-87'/>
      <return type-id='type-id-1'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='dispatch.c' language='LANG_C11'>
    <function-decl name='twheel_sched_dispatch_some' mangled-name='twheel_sched_dispatch_some' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_sched_dispatch_some@@TWHEEL_1.1'>
      <parameter type-id='type-id-50'/>
      <parameter type-id='type-id-14'/>
      <parameter type-id='type-id-32'/>
      <return type-id='type-id-1'/>
    </function-decl>
    <function-decl name='twheel_sched_dispatch' mangled-name='twheel_sched_dispatch' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_sched_dispatch@@TWHEEL_1.0'>
      <parameter type-id='type-id-50'/>
      <parameter type-id='type-id-32'/>
      <return type-id='type-id-1'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='inspect.c' language='LANG_C11'>
    <function-decl name='twheel_sched_get' mangled-name='twheel_sched_get' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_sched_get@@TWHEEL_1.0'>
      <parameter type-id='type-id-50'/>
      <parameter type-id='type-id-47'/>
      <parameter type-id='type-id-87'/>
      <return type-id='type-id-1'/>
    </function-decl>
    <function-decl name='twheel_sched_count' mangled-name='twheel_sched_count' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_sched_count@@TWHEEL_1.0'>
      <parameter type-id='type-id-50'/>
      <return type-id='type-id-14'/>
    </function-decl>
    <function-decl name='twheel_sched_list' mangled-name='twheel_sched_list' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_sched_list@@TWHEEL_1.0'>
      <parameter type-id='type-id-50'/>
      <parameter type-id='type-id-78'/>
      <parameter type-id='type-id-87'/>
      <parameter type-id='type-id-14'/>
      <return type-id='type-id-1'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='scheduler.c' language='LANG_C11'>
    <enum-decl name='twheel_sched_mode' id='type-id-88'>
      <underlying-type type-id='type-id-64'/>
      <enumerator name='TWHEEL_SCHED_LOOP' value='0'/>
      <enumerator name='TWHEEL_SCHED_THREAD' value='1'/>
      <enumerator name='TWHEEL_SCHED_DELAY_QUEUE' value='2'/>
    </enum-decl>
    <qualified-type-def type-id='type-id-49' const='yes' id='type-id-89'/>
    <pointer-type-def type-id='type-id-89' size-in-bits='64' id='type-id-90'/>
    <pointer-type-def type-id='type-id-50' size-in-bits='64' id='type-id-91'/>
    <function-decl name='twheel_sched_new' mangled-name='twheel_sched_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_sched_new@@TWHEEL_1.0'>
      <parameter type-id='type-id-91'/>
      <parameter type-id='type-id-88'/>
      <parameter type-id='type-id-63'/>
      <parameter type-id='type-id-73'/>
      <return type-id='type-id-1'/>
    </function-decl>
    <function-decl name='twheel_manual_sched_new' mangled-name='twheel_manual_sched_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_manual_sched_new@@TWHEEL_1.1'>
      <parameter type-id='type-id-91'/>
      <parameter type-id='type-id-57'/>
      <parameter type-id='type-id-88'/>
      <parameter type-id='type-id-73'/>
      <return type-id='type-id-1'/>
    </function-decl>
    <function-decl name='twheel_sched_free' mangled-name='twheel_sched_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_sched_free@@TWHEEL_1.0'>
      <parameter type-id='type-id-50'/>
      <return type-id='type-id-25'/>
    </function-decl>
    <function-decl name='twheel_sched_queue' mangled-name='twheel_sched_queue' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_sched_queue@@TWHEEL_1.0'>
      <parameter type-id='type-id-90'/>
      <return type-id='type-id-71'/>
    </function-decl>
    <function-decl name='twheel_sched_fd' mangled-name='twheel_sched_fd' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_sched_fd@@TWHEEL_1.0'>
      <parameter type-id='type-id-90'/>
      <return type-id='type-id-1'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='stop.c' language='LANG_C11'>
    <pointer-type-def type-id='type-id-92' size-in-bits='64' id='type-id-93'/>
    <function-decl name='twheel_sched_stop' mangled-name='twheel_sched_stop' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_sched_stop@@TWHEEL_1.0'>
      <parameter type-id='type-id-50'/>
      <parameter type-id='type-id-93'/>
      <parameter type-id='type-id-81'/>
      <return type-id='type-id-1'/>
    </function-decl>
    <function-type size-in-bits='64' id='type-id-92'>
      <parameter type-id='type-id-85'/>
      <parameter type-id='type-id-81'/>
      <return type-id='type-id-25'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='snapshot.c' language='LANG_C11'>
    <function-decl name='twheel_save' mangled-name='twheel_save' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_save@@TWHEEL_1.0'>
      <parameter type-id='type-id-21'/>
      <parameter type-id='type-id-43'/>
      <parameter type-id='type-id-40'/>
      <parameter type-id='type-id-14'/>
      <return type-id='type-id-32'/>
    </function-decl>
    <function-decl name='twheel_restore' mangled-name='twheel_restore' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_restore@@TWHEEL_1.0'>
      <parameter type-id='type-id-21'/>
      <parameter type-id='type-id-43'/>
      <parameter type-id='type-id-10'/>
      <parameter type-id='type-id-40'/>
      <parameter type-id='type-id-14'/>
      <return type-id='type-id-32'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='table.c' language='LANG_C11'>
    <function-decl name='twheel_table_open' mangled-name='twheel_table_open' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_table_open@@TWHEEL_1.1'>
      <parameter type-id='type-id-59'/>
      <parameter type-id='type-id-63'/>
      <parameter type-id='type-id-1'/>
      <parameter type-id='type-id-29'/>
      <parameter type-id='type-id-10'/>
      <return type-id='type-id-1'/>
    </function-decl>
    <function-decl name='twheel_table_adopt' mangled-name='twheel_table_adopt' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_table_adopt@@TWHEEL_1.1'>
      <parameter type-id='type-id-59'/>
      <parameter type-id='type-id-1'/>
      <return type-id='type-id-1'/>
    </function-decl>
    <function-decl name='twheel_table_close' mangled-name='twheel_table_close' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_table_close@@TWHEEL_1.1'>
      <parameter type-id='type-id-52'/>
      <return type-id='type-id-25'/>
    </function-decl>
    <function-decl name='twheel_table_queue' mangled-name='twheel_table_queue' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_table_queue@@TWHEEL_1.1'>
      <parameter type-id='type-id-52'/>
      <return type-id='type-id-21'/>
    </function-decl>
    <function-decl name='twheel_table_arm' mangled-name='twheel_table_arm' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_table_arm@@TWHEEL_1.1'>
      <parameter type-id='type-id-52'/>
      <parameter type-id='type-id-29'/>
      <parameter type-id='type-id-32'/>
      <return type-id='type-id-1'/>
    </function-decl>
    <function-decl name='twheel_table_renew' mangled-name='twheel_table_renew' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_table_renew@@TWHEEL_1.1'>
      <parameter type-id='type-id-52'/>
      <parameter type-id='type-id-29'/>
      <parameter type-id='type-id-32'/>
      <return type-id='type-id-1'/>
    </function-decl>
    <function-decl name='twheel_table_cancel' mangled-name='twheel_table_cancel' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='twheel_table_cancel@@TWHEEL_1.1'>
      <parameter type-id='type-id-52'/>
      <parameter type-id='type-id-29'/>
      <return type-id='type-id-1'/>
    </function-decl>
  </abi-instr>
</abi-corpus>
