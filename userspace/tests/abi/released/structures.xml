<abi-corpus version='2.1'>
  <elf-variable-symbols>
    <elf-symbol name='a_twheel_cell' size='16' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='a_twheel_config' size='32' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='a_twheel_entry' size='16' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='a_twheel_event' size='32' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='a_twheel_info' size='64' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='a_twheel_list' size='24' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='a_twheel_op' size='40' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='a_twheel_submit' size='24' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='a_twheel_table_header' size='128' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='a_twheel_table_layout' size='32' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='a_twheel_table_range' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='a_twheel_task' size='64' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
  </elf-variable-symbols>
  <abi-instr address-size='64' path='&lt;stdin&gt;' language='LANG_C11'>
    <array-type-def dimensions='1' type-id='type-id-1' size-in-bits='480' id='type-id-2'>
      <subrange length='15' type-id='type-id-3' id='type-id-4'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='type-id-1' size-in-bits='96' id='type-id-5'>
      <subrange length='3' type-id='type-id-3' id='type-id-6'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='type-id-7' size-in-bits='192' id='type-id-8'>
      <subrange length='3' type-id='type-id-3' id='type-id-6'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='type-id-9' size-in-bits='24' id='type-id-10'>
      <subrange length='3' type-id='type-id-3' id='type-id-6'/>
    </array-type-def>
    <type-decl name='int' size-in-bits='32' id='type-id-11'/>
    <type-decl name='long int' size-in-bits='64' id='type-id-12'/>
    <type-decl name='long long int' size-in-bits='64' id='type-id-13'/>
    <class-decl name='twheel_cell' size-in-bits='128' is-struct='yes' visibility='default' id='type-id-14'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='deadline_ns' type-id='type-id-15' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='index' type-id='type-id-16' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='twheel_config' size-in-bits='256' is-struct='yes' visibility='default' id='type-id-17'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='resolution_ns' type-id='type-id-7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='max_timers' type-id='type-id-7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='cells' type-id='type-id-1' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='flags' type-id='type-id-1' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='reserved' type-id='type-id-7' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='twheel_entry' size-in-bits='128' is-struct='yes' visibility='default' id='type-id-18'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='deadline_ns' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='watch_ns' type-id='type-id-19' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='twheel_event' size-in-bits='256' is-struct='yes' visibility='default' id='type-id-20'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='key' type-id='type-id-7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='data' type-id='type-id-7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='deadline_ns' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='overruns' type-id='type-id-1' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='224'>
        <var-decl name='clock' type-id='type-id-9' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='232'>
        <var-decl name='reserved' type-id='type-id-10' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='twheel_info' size-in-bits='512' is-struct='yes' visibility='default' id='type-id-21'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='features' type-id='type-id-7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='tick_ns' type-id='type-id-7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='resolution_ns' type-id='type-id-7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='max_timers' type-id='type-id-7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='pending' type-id='type-id-7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='expired' type-id='type-id-7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='cells' type-id='type-id-1' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='416'>
        <var-decl name='reserved' type-id='type-id-5' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='twheel_list' size-in-bits='192' is-struct='yes' visibility='default' id='type-id-22'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='ops' type-id='type-id-7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='cursor' type-id='type-id-7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='count' type-id='type-id-1' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='flags' type-id='type-id-1' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='twheel_op' size-in-bits='320' is-struct='yes' visibility='default' id='type-id-23'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='key' type-id='type-id-7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='data' type-id='type-id-7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='time_ns' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='interval_ns' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='opcode' type-id='type-id-9' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='264'>
        <var-decl name='clock' type-id='type-id-9' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='272'>
        <var-decl name='flags' type-id='type-id-24' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='288'>
        <var-decl name='cell' type-id='type-id-1' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='twheel_submit' size-in-bits='192' is-struct='yes' visibility='default' id='type-id-25'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='ops' type-id='type-id-7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='results' type-id='type-id-7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='count' type-id='type-id-1' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='flags' type-id='type-id-1' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='twheel_table_header' size-in-bits='1024' is-struct='yes' visibility='default' id='type-id-26'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='layout' type-id='type-id-27' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='look_by_ns' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='reserved' type-id='type-id-8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='next_place' type-id='type-id-1' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='544'>
        <var-decl name='padding' type-id='type-id-2' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='twheel_table_layout' size-in-bits='256' is-struct='yes' visibility='default' id='type-id-27'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='version' type-id='type-id-1' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='clock' type-id='type-id-1' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='entries' type-id='type-id-1' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='entry_size' type-id='type-id-1' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='entries_offset' type-id='type-id-1' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='inbox_size' type-id='type-id-1' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='inbox_offset' type-id='type-id-1' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='224'>
        <var-decl name='reserved' type-id='type-id-1' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='twheel_table_range' size-in-bits='64' is-struct='yes' visibility='default' id='type-id-28'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='first' type-id='type-id-1' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='count' type-id='type-id-1' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='twheel_task' size-in-bits='512' is-struct='yes' visibility='default' id='type-id-29'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='handle' type-id='type-id-30' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='callback' type-id='type-id-31' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='arg' type-id='type-id-32' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='deadline_ns' type-id='type-id-33' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='interval_ns' type-id='type-id-33' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='cron' type-id='type-id-34' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='overruns' type-id='type-id-16' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='416'>
        <var-decl name='clock' type-id='type-id-11' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='reserved' type-id='type-id-30' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__int64_t' type-id='type-id-12' id='type-id-35'/>
    <typedef-decl name='__s64' type-id='type-id-13' id='type-id-19'/>
    <typedef-decl name='__u16' type-id='type-id-36' id='type-id-24'/>
    <typedef-decl name='__u32' type-id='type-id-37' id='type-id-1'/>
    <typedef-decl name='__u64' type-id='type-id-38' id='type-id-7'/>
    <typedef-decl name='__u8' type-id='type-id-39' id='type-id-9'/>
    <typedef-decl name='__uint32_t' type-id='type-id-37' id='type-id-40'/>
    <typedef-decl name='__uint64_t' type-id='type-id-3' id='type-id-41'/>
    <typedef-decl name='int64_t' type-id='type-id-35' id='type-id-33'/>
    <typedef-decl name='twheel_callback' type-id='type-id-42' id='type-id-43'/>
    <typedef-decl name='uint32_t' type-id='type-id-40' id='type-id-16'/>
    <typedef-decl name='uint64_t' type-id='type-id-41' id='type-id-30'/>
    <type-decl name='unsigned char' size-in-bits='8' id='type-id-39'/>
    <type-decl name='unsigned int' size-in-bits='32' id='type-id-37'/>
    <type-decl name='unsigned long int' size-in-bits='64' id='type-id-3'/>
    <type-decl name='unsigned long long int' size-in-bits='64' id='type-id-38'/>
    <type-decl name='unsigned short int' size-in-bits='16' id='type-id-36'/>
    <qualified-type-def type-id='type-id-44' const='yes' id='type-id-45'/>
    <pointer-type-def type-id='type-id-45' size-in-bits='64' id='type-id-34'/>
    <qualified-type-def type-id='type-id-29' const='yes' id='type-id-46'/>
    <pointer-type-def type-id='type-id-46' size-in-bits='64' id='type-id-47'/>
    <pointer-type-def type-id='type-id-33' size-in-bits='64' id='type-id-15'/>
    <pointer-type-def type-id='type-id-43' size-in-bits='64' id='type-id-31'/>
    <pointer-type-def type-id='type-id-48' size-in-bits='64' id='type-id-49'/>
    <pointer-type-def type-id='type-id-50' size-in-bits='64' id='type-id-32'/>
    <class-decl name='twheel_cron' is-struct='yes' visibility='default' is-declaration-only='yes' id='type-id-44'/>
    <class-decl name='twheel_sched' is-struct='yes' visibility='default' is-declaration-only='yes' id='type-id-48'/>
    <type-decl name='void' id='type-id-50'/>
    <var-decl name='a_twheel_cell' type-id='type-id-14' mangled-name='a_twheel_cell' visibility='default' elf-symbol-id='a_twheel_cell'/>
    <var-decl name='a_twheel_config' type-id='type-id-17' mangled-name='a_twheel_config' visibility='default' elf-symbol-id='a_twheel_config'/>
    <var-decl name='a_twheel_entry' type-id='type-id-18' mangled-name='a_twheel_entry' visibility='default' elf-symbol-id='a_twheel_entry'/>
    <var-decl name='a_twheel_event' type-id='type-id-20' mangled-name='a_twheel_event' visibility='default' elf-symbol-id='a_twheel_event'/>
    <var-decl name='a_twheel_info' type-id='type-id-21' mangled-name='a_twheel_info' visibility='default' elf-symbol-id='a_twheel_info'/>
    <var-decl name='a_twheel_list' type-id='type-id-22' mangled-name='a_twheel_list' visibility='default' elf-symbol-id='a_twheel_list'/>
    <var-decl name='a_twheel_op' type-id='type-id-23' mangled-name='a_twheel_op' visibility='default' elf-symbol-id='a_twheel_op'/>
    <var-decl name='a_twheel_submit' type-id='type-id-25' mangled-name='a_twheel_submit' visibility='default' elf-symbol-id='a_twheel_submit'/>
    <var-decl name='a_twheel_table_header' type-id='type-id-26' mangled-name='a_twheel_table_header' visibility='default' elf-symbol-id='a_twheel_table_header'/>
    <var-decl name='a_twheel_table_layout' type-id='type-id-27' mangled-name='a_twheel_table_layout' visibility='default' elf-symbol-id='a_twheel_table_layout'/>
    <var-decl name='a_twheel_table_range' type-id='type-id-28' mangled-name='a_twheel_table_range' visibility='default' elf-symbol-id='a_twheel_table_range'/>
    <var-decl name='a_twheel_task' type-id='type-id-29' mangled-name='a_twheel_task' visibility='default' elf-symbol-id='a_twheel_task'/>
    <function-type size-in-bits='64' id='type-id-42'>
      <parameter type-id='type-id-49'/>
      <parameter type-id='type-id-47'/>
      <return type-id='type-id-50'/>
    </function-type>
  </abi-instr>
</abi-corpus>
