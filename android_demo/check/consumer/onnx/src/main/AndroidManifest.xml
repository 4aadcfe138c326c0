<?xml version="1.0" encoding="utf-8"?>
<!-- Stands in for what a recent onnxruntime-android adds to an app's manifest. -->
<manifest xmlns:android="http://schemas.android.com/apk/res/android">
    <uses-permission android:name="android.permission.INTERNET" />
    <uses-permission android:name="android.permission.ACCESS_NETWORK_STATE" />

    <application>
        <provider
            android:name="ai.onnxruntime.TelemetryInitializer"
            android:authorities="${applicationId}.telemetry"
            android:exported="false" />
    </application>
</manifest>
